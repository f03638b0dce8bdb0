"""The tree kernel, and verification on the hashing kernels."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from jaxfield._native import poseidon2
from jaxfield._native.call import call
from jaxfield.reference import merkle as reference
from jaxfield.reference.elements import Elements

if TYPE_CHECKING:
    from jaxfield._poseidon2_parameters import Parameters


def commit(columns: Elements, *, params: Parameters) -> Elements:
    result = params.field, (2 * columns.shape[-1], params.rate)
    return call("merkle_commit", [(columns, 2)], [result], set=params.number)[0]


verify = functools.partial(reference.verify, hashing=poseidon2)
