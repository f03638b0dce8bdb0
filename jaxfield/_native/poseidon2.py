"""The Poseidon2 kernels."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from jaxfield._native.call import call
from jaxfield.reference import poseidon2 as reference
from jaxfield.reference.elements import Elements

if TYPE_CHECKING:
    from jaxfield._poseidon2_parameters import Parameters


def permute(state: Elements, *, params: Parameters) -> Elements:
    result = params.field, (params.width,)
    return call("poseidon2_permute", [(state, 1)], [result], set=params.number)[0]


def hash(rows: Elements, *, params: Parameters) -> Elements:
    result = params.field, (params.rate,)
    return call("poseidon2_hash", [(rows, 1)], [result], set=params.number)[0]


compress = functools.partial(reference.compress, permute=permute)
