"""The kernels of `jaxfield.poly`."""

from __future__ import annotations

import jax
import numpy as np
from jax import lax

from jaxfield.arrays.elementwise import kernels as elementwise
from jaxfield.fields.description import common_field
from jaxfield.fields.elements import Elements
from jaxfield.mle.kernels import fix_last_variables
from jaxfield.poly import reference
from jaxfield.runtime import modules
from jaxfield.runtime.call import call
from jaxfield.runtime.operation import kernel_of


@kernel_of(reference.ntt)
def ntt(
    x: Elements,
    shift: Elements | None,
    *,
    bits: int,
    root: int,
    inverse: bool,
    input_reversed: bool,
    output_reversed: bool,
) -> Elements:
    if inverse:
        root = pow(root, -1, x.field.modulus)
        shift = None if shift is None else elementwise.inverse.kernel(shift)
    operands = [(x, 1)] if shift is None else [(x, 1), (shift, 0)]
    as_int64 = int(np.uint64(root).view(np.int64))
    return call(
        "ntt",
        operands,
        [(x.field, (1 << bits,))],
        root=as_int64,
        inverse=inverse,
        input_reversed=input_reversed,
        output_reversed=output_reversed,
    )[0]


def _is_words(x: Elements | jax.Array) -> bool:
    planes = jax.tree.leaves(x)
    return planes[0].dtype.itemsize == 4 and len(planes) <= modules.limit("max_planes")


@kernel_of(reference.bit_reverse, fits=_is_words, any_field=True)
def bit_reverse(x: Elements | jax.Array) -> Elements | jax.Array:
    kind = x.field if isinstance(x, Elements) else x.dtype
    return call("bit_reverse", [(x, 1)], [(kind, x.shape[-1:])])[0]


@kernel_of(reference.evaluate)
def evaluate(coeffs: Elements, z: Elements) -> Elements:
    """z^i is the product of z^(2^k) over the bits of i: a multilinear evaluation in monomials."""
    if coeffs.shape[-1] == 0:
        return reference.evaluate(coeffs, z)
    bits = (coeffs.shape[-1] - 1).bit_length()
    squares = elementwise.to_powers(z, np.uint32(1) << np.arange(bits, dtype=np.uint32)[::-1], bits)
    return fix_last_variables.kernel(coeffs, squares, monomial=True)[..., 0]


@kernel_of(reference.fri_fold)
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
    highs = highs * (pow(2, -1, p) if shift is None else elementwise.inverse.kernel(shift + shift))
    operands = [(evals, 1), (beta, 0), (highs, 1), (lows, 1)]
    result = common_field(evals.field, beta.field), (half,)
    return call("fri_fold", operands, [result], neighbours=reversed)[0]
