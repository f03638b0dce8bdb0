"""The Poseidon2 permutation, and the hash and compression that SP1 and Plonky3 build on it.

Provers disagree on the constants, so every function takes a parameter set.
"""

from __future__ import annotations

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.poseidon2 import kernels
from jaxfield.poseidon2.parameters import (
    PRESETS,
    Parameters,
    elements_for,
    lanes_for,
    require_parameters,
)
from jaxfield.runtime.operation import Implementation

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

SP1_KOALABEAR = PRESETS["SP1_KOALABEAR"]
PLONKY3_KOALABEAR = PRESETS["PLONKY3_KOALABEAR"]
PLONKY3_BABYBEAR = PRESETS["PLONKY3_BABYBEAR"]
PLONKY3_GOLDILOCKS = PRESETS["PLONKY3_GOLDILOCKS"]


def permute(
    params: Parameters, state: Values, *, implementation: Implementation = None
) -> FieldArray:
    """The permutation of each `[..., width]` state.

    The external matrix comes first, and then full, partial and full rounds. A full round is
    external((x + constants)^sbox_degree). A partial round adds and raises only in lane 0, and
    applies the internal matrix.

    >>> jf.poseidon2.permute(jf.poseidon2.PLONKY3_GOLDILOCKS, jf.Goldilocks.arange(8))[0]
    Goldilocks(147757088869797140)
    """
    require_parameters(params)
    state = lanes_for(params, "state", state, params.width)
    return kernels.permute(state, params=params, implementation=implementation)


def hash(params: Parameters, rows: Values, *, implementation: Implementation = None) -> FieldArray:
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
    return kernels.hash(rows, params=params, implementation=implementation)


def compress(
    params: Parameters, left: Values, right: Values, *, implementation: Implementation = None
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
    return kernels.compress(left, right, params=params, implementation=implementation)
