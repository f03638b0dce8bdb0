"""The scan kernel sees an array as [..., length, inner]."""

from __future__ import annotations

import math

from jaxfield.arrays.scans import reference
from jaxfield.fields.elements import Elements
from jaxfield.runtime.call import call
from jaxfield.runtime.operation import kernel_of


@kernel_of(reference.scan)
def scan(x: Elements, *, axis: int, product: bool, exclusive: bool, reverse: bool) -> Elements:
    core = x.shape[axis], math.prod(x.shape[axis + 1 :])
    [result] = call(
        "scan",
        [(x.reshape(*x.shape[:axis], *core), 2)],
        [(x.field, core)],
        product=product,
        exclusive=exclusive,
        reverse=reverse,
    )
    return result.reshape(x.shape)
