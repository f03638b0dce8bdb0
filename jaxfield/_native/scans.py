"""The scan kernel sees an array as [..., length, inner]."""

from __future__ import annotations

import math
from typing import Any

from jaxfield._native.call import call
from jaxfield.reference.elements import Elements


def scan(x: Elements, *, axis: int, **flags: Any) -> Elements:
    core = x.shape[axis], math.prod(x.shape[axis + 1 :])
    [result] = call("scan", [(x.reshape(*x.shape[:axis], *core), 2)], [(x.field, core)], **flags)
    return result.reshape(x.shape)
