"""Products and quotients of polynomials, by NTTs."""

from __future__ import annotations

import jax
import numpy as np

from jaxfield.arrays.elementwise import kernels as elementwise
from jaxfield.arrays.elementwise.reference import equal
from jaxfield.arrays.field import BUILTIN
from jaxfield.arrays.reductions.kernels import powers, vecdot
from jaxfield.fields.conversions import (
    canonical_words,
    from_coefficients,
    from_limbs,
    from_word,
    to_canonical,
)
from jaxfield.fields.description import FieldDescription, common_field
from jaxfield.fields.elements import Elements, concatenate, stack
from jaxfield.poly.composites import to_coefficients, to_values
from jaxfield.runtime.operation import composite

_DIGIT_BITS = 16
_INTEGERS = BUILTIN["Goldilocks"]  # holds any sum of fewer than 2^31 products of digits


def _resized(x: Elements, length: int) -> Elements:
    if length <= x.shape[-1]:
        return x[..., :length]
    return concatenate([x, Elements.full(x.field, 0, (*x.shape[:-1], length - x.shape[-1]))])


def _product(a: Elements, b: Elements, kernels: bool) -> Elements:
    field, length = common_field(a.field, b.field), a.shape[-1] + b.shape[-1] - 1
    if not a.shape[-1] or not b.shape[-1]:
        return Elements.full(field, 0, (*np.broadcast_shapes(a.shape[:-1], b.shape[:-1]), 0))
    if 1 in (a.shape[-1], b.shape[-1]):
        return elementwise.multiply.using(kernels)(a, b)
    bits = (length - 1).bit_length()
    if bits > field.two_adicity or not field.is_builtin:
        return _product_of_digits(a.astype(field), b.astype(field), kernels)

    def values(x: Elements) -> Elements:
        x = _resized(x, 1 << (x.shape[-1] - 1).bit_length())
        return to_values(x, None, bits=bits, reversed=True, kernels=kernels)

    product = elementwise.multiply.using(kernels)(values(a), values(b))
    return to_coefficients(product, reversed=True, kernels=kernels)[..., :length]


def _product_of_digits(a: Elements, b: Elements, kernels: bool) -> Elements:
    """For a field without the roots of unity: Kronecker's substitution, over the integers.

    Each element becomes a block of small digits, with gaps that leave room for a product's.
    """
    field, length = a.field, a.shape[-1] + b.shape[-1] - 1
    digits = -(-field.modulus.bit_length() // _DIGIT_BITS)
    block = 2 * field.degree - 1, 2 * digits - 1
    if length * block[0] * block[1] > 2**31:
        raise ValueError(f"over {field}, a product can have {2**31 // np.prod(block)} coefficients")

    def spread(x: Elements) -> Elements:
        rows = []
        for words in map(canonical_words, x.coefficients):
            parts = [
                w >> s & np.uint32(2**_DIGIT_BITS - 1) for w in words for s in (0, _DIGIT_BITS)
            ]
            row = stack([from_word(part, _INTEGERS) for part in parts[:digits]])
            rows.append(_resized(row, block[1]))
        return _resized(concatenate(rows), block[0] * block[1]).reshape(
            *x.shape[:-1], x.shape[-1] * block[0] * block[1]
        )

    sums = _resized(_product(spread(a), spread(b), kernels), length * block[0] * block[1])
    parts = from_limbs(to_canonical(sums), field=field.base, signed=False).reshape(
        *sums.shape[:-1], length, *block
    )
    weights = _block_weights(field, block)
    return vecdot.using(kernels)(parts.reshape(*parts.shape[:-2], weights.size), weights)


def _block_weights(field: FieldDescription, block: tuple[int, int]) -> Elements:
    """What digit j of the coefficient of x^i stands for."""
    digits = Elements.constant(field.base, [1 << _DIGIT_BITS * j for j in range(block[1])])
    if field.degree == 1:
        return digits
    x = Elements.constant(field.base, [0, 1] + [0] * (field.degree - 2))
    return (
        powers.reference(from_coefficients(x, field=field), count=block[0])[:, None] * digits
    ).reshape(-1)


@composite(any_field=True)
def multiply(a: Elements, b: Elements, *, kernels: bool) -> Elements:
    return _product(a, b, kernels)


def _reciprocal(f: Elements, length: int, kernels: bool) -> Elements:
    """1 / f modulo x^length. Each of Newton's steps doubles the coefficients that are right."""
    if length == 1:
        return elementwise.inverse.using(kernels)(f[..., :1])
    known = (length + 1) // 2
    g = _reciprocal(f, known, kernels)
    error = _product(f[..., :length], g, kernels)[..., known:length]  # f * g = 1 + x^known * error
    return concatenate([g, -_resized(_product(error, g, kernels), length - known)])


@composite(any_field=True)
def divmod(
    a: Elements, b: Elements, *, kernels: bool
) -> tuple[tuple[Elements, Elements], jax.Array]:
    """With their coefficients reversed, the quotient is the start of the power series a / b."""
    length, degree = max(a.shape[-1] - b.shape[-1] + 1, 0), b.shape[-1] - 1
    series = _reciprocal(b[..., ::-1], length, kernels) if length else b[..., :0]
    quotient = _product(a[..., ::-1][..., :length], series, kernels)[..., :length][..., ::-1]
    taken = _product(quotient[..., :degree], b[..., :degree], kernels)
    return (quotient, _resized(a, degree) - _resized(taken, degree)), ~equal(b[..., -1], 0).any()


@composite(any_field=True)
def from_roots(roots: Elements, *, kernels: bool) -> Elements:
    """A tree of monic factors, each without its leading 1. Roots at 0 fill it, and only shift."""
    *batch, count = roots.shape
    leaves = 1 << max(count - 1, 0).bit_length()
    factors = -_resized(roots, leaves)[..., None]
    while factors.shape[-2] > 1:
        a, b, degree = factors[..., 0::2, :], factors[..., 1::2, :], factors.shape[-1]
        product = _resized(_product(a, b, kernels), 2 * degree)
        factors = concatenate([product[..., :degree], product[..., degree:] + a + b])
    return concatenate(
        [factors[..., 0, leaves - count :], Elements.full(roots.field, 1, (*batch, 1))]
    )
