"""The kernels of `jaxfield.poly`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from jax import lax

from jaxfield._native import elementwise, reductions
from jaxfield._native.call import call, over_whole_batch
from jaxfield._native.mle import fix_last_variables
from jaxfield._parameters import common_field
from jaxfield.reference import poly as reference
from jaxfield.reference.elements import Elements

# A point's barycentric weights cost about as much as this many NTT layers of one plane.
_LAYERS_PER_WEIGHTS = 64
_KERNELS = reference.Toolkit(
    elementwise.multiply,
    elementwise.inverse,
    elementwise.power,
    reductions.powers,
    reductions.prod,
    reductions.vecdot,
)

interpolate = functools.partial(reference.interpolate, using=_KERNELS)


def ntt(
    x: Elements, shift: Elements | None, *, bits: int, root: int, inverse: bool, **orders: Any
) -> Elements:
    if inverse:
        root = pow(root, -1, x.field.modulus)
        shift = None if shift is None else elementwise.inverse(shift)
    operands = [(x, 1)] if shift is None else [(x, 1), (shift, 0)]
    as_int64 = int(np.uint64(root).view(np.int64))
    return call(
        "ntt", operands, [(x.field, (1 << bits,))], root=as_int64, inverse=inverse, **orders
    )[0]


lde = functools.partial(reference.lde, ntt=ntt)


def is_words(x: Any) -> bool:
    return isinstance(x, Elements) or x.dtype.itemsize == 4


def bit_reverse(x: Any) -> Any:
    kind = x.field if isinstance(x, Elements) else x.dtype
    return call("bit_reverse", [(x, 1)], [(kind, x.shape[-1:])])[0]


def evaluate(coeffs: Elements, z: Elements) -> Elements:
    """z^i is the product of z^(2^k) over the bits of i: a multilinear evaluation in monomials."""
    if coeffs.shape[-1] == 0:
        return reference.evaluate(coeffs, z)
    bits = (coeffs.shape[-1] - 1).bit_length()
    squares = elementwise.to_powers(z, np.uint32(1) << np.arange(bits, dtype=np.uint32)[::-1], bits)
    return fix_last_variables(coeffs, squares, monomial=True)[..., 0]


def _from_subgroup(evals: Elements, z: Elements) -> Elements:
    def by_cheaper_way(evals: Elements, z: Elements) -> Elements:
        n = evals.shape[-1]
        if evals.size // n * evals.field.words * n.bit_length() > _LAYERS_PER_WEIGHTS * z.size:
            return reference.from_subgroup(evals, z, using=_KERNELS)
        return evaluate(reference.coefficients(evals, ntt=ntt), z)

    rank = max(evals.ndim - 1, z.ndim)
    return over_whole_batch(by_cheaper_way)(
        evals[(None,) * (rank + 1 - evals.ndim)], z[(None,) * (rank - z.ndim)]
    )


barycentric = functools.partial(reference.barycentric, using=_KERNELS, from_subgroup=_from_subgroup)


def fri_fold(
    evals: Elements, beta: Elements, shift: Elements | None, *, reversed: bool
) -> Elements:
    """The kernel takes 1 / 2x as the products of two short tables."""
    base, half = evals.field.base, evals.shape[-1] // 2
    p, bits = base.modulus, half.bit_length() - 1
    low_bits = min(bits, max(4, bits // 2))
    high_bits = bits - low_bits
    if reversed:
        high = reference.reversed_indices(high_bits)
        low = reference.reversed_indices(low_bits) << high_bits
    else:
        high, low = (
            lax.iota(np.uint32, 1 << high_bits) << low_bits,
            lax.iota(np.uint32, 1 << low_bits),
        )
    inverse_root = Elements.full(base, pow(reference.root_of_unity(base, bits + 1), -1, p))
    highs, lows = (
        elementwise.to_powers(inverse_root, exponents, bits) for exponents in (high, low)
    )
    highs = highs * (pow(2, -1, p) if shift is None else elementwise.inverse(shift + shift))
    operands = [(evals, 1), (beta, 0), (highs, 1), (lows, 1)]
    result = common_field(evals.field, beta.field), (half,)
    return call("fri_fold", operands, [result], neighbours=reversed)[0]
