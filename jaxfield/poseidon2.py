"""The Poseidon2 permutation, and the hash and compression that SP1 and Plonky3 build on it.

Provers disagree on the constants, so every function takes a parameter set.
"""

from __future__ import annotations

from typing import Any

from jaxfield._dispatch import Implementation, Operation
from jaxfield._native import poseidon2 as native
from jaxfield._poseidon2_parameters import (
    Parameters,
    elements_for,
    is_compiled,
    lanes_for,
    named,
    require_parameters,
)
from jaxfield.array import FieldArray
from jaxfield.reference import poseidon2 as reference

__all__ = [
    "PLONKY3_BABYBEAR",
    "PLONKY3_GOLDILOCKS",
    "PLONKY3_KOALABEAR",
    "SP1_KOALABEAR",
    "Parameters",
    "compress",
    "hash",
    "permute",
]

SP1_KOALABEAR = named("SP1_KOALABEAR")
PLONKY3_KOALABEAR = named("PLONKY3_KOALABEAR")
PLONKY3_BABYBEAR = named("PLONKY3_BABYBEAR")
PLONKY3_GOLDILOCKS = named("PLONKY3_GOLDILOCKS")

_permute = Operation(reference.permute, native.permute, fits=is_compiled)
_hash = Operation(reference.hash, native.hash, fits=is_compiled)
_compress = Operation(reference.compress, native.compress, fits=is_compiled)


def permute(params: Parameters, state: Any, *, implementation: Implementation = None) -> FieldArray:
    """The permutation of each `[..., width]` state.

    The external matrix comes first, and then full, partial and full rounds. A full round is
    external((x + constants)^sbox_degree). A partial round adds and raises only in lane 0, and
    applies the internal matrix.

    >>> jf.poseidon2.permute(jf.poseidon2.PLONKY3_GOLDILOCKS, jf.Goldilocks.arange(8))[0]
    Goldilocks(147757088869797140)
    """
    require_parameters(params)
    state = lanes_for(params, "state", state, params.width)
    return _permute(state, params=params, implementation=implementation)


def hash(params: Parameters, rows: Any, *, implementation: Implementation = None) -> FieldArray:
    """The digest of each `[..., k]` row. An extension element counts as its coefficients.

    The state starts as zeros; each chunk of `rate` elements overwrites the first lanes and is
    followed by a permutation. There is no padding, so a digest binds only rows of one length.

    >>> params = jf.poseidon2.SP1_KOALABEAR
    >>> state = jf.poseidon2.permute(params, [1, 2] + [0] * 14)
    >>> jf.poseidon2.hash(params, [1, 2]).tolist() == state.tolist()[:8]
    True
    """
    rows = elements_for(params, rows)
    if not rows.ndim:
        raise ValueError("rows must have shape [..., k], got a single element")
    return _hash(rows, params=params, implementation=implementation)


def compress(
    params: Parameters, left: Any, right: Any, *, implementation: Implementation = None
) -> FieldArray:
    """The first half of permute(left | right), for digests whose leading axes broadcast.

    >>> params = jf.poseidon2.SP1_KOALABEAR
    >>> state = jf.poseidon2.permute(params, [1] * 8 + [2] * 8)
    >>> jf.poseidon2.compress(params, [1] * 8, [2] * 8).tolist() == state.tolist()[:8]
    True
    """
    require_parameters(params)
    left = lanes_for(params, "left", left, params.rate)
    right = lanes_for(params, "right", right, params.rate)
    return _compress(left, right, params=params, implementation=implementation)
