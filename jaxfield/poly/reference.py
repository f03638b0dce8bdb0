"""Univariate polynomials. A shift of None is 1."""

from __future__ import annotations

import functools

import jax
import numpy as np
from jax import lax

from jaxfield.arrays.elementwise import reference as elementwise
from jaxfield.arrays.reductions.reference import powers, vecdot
from jaxfield.fields.description import FieldDescription
from jaxfield.fields.elements import Elements, concatenate, stack


@functools.cache
def root_of_unity(field: FieldDescription, bits: int) -> int:
    return pow(field.generator, (field.modulus - 1) >> bits, field.modulus)


def reverse_bits(indices: jax.Array, *, bits: int) -> jax.Array:
    """Swaps the halves of a word, then those of each half, and so on."""
    x = indices.astype(np.uint32)
    for width in (16, 8, 4, 2, 1):
        low_halves = np.uint32((2**32 - 1) // (2**width + 1))
        x = (x & low_halves) << width | x >> width & low_halves
    return x >> 32 - bits if bits else 0 * x


def reversed_indices(bits: int) -> jax.Array:
    return reverse_bits(lax.iota(np.uint32, 1 << bits), bits=bits)


def bit_reverse[Array: (Elements, jax.Array)](x: Array) -> Array:
    sources = reversed_indices(x.shape[-1].bit_length() - 1)
    return jax.tree.map(lambda plane: plane[..., sources], x)


def _to_bit_reversed(x: Elements, root: int) -> Elements:
    """The transform by Pease's algorithm, in which every layer has the same shape."""
    half = x.shape[-1] // 2
    twiddles = powers(Elements.full(x.field.base, root), count=half)

    def layer(x: Elements, depth: jax.Array) -> tuple[Elements, None]:
        a, b = x[..., :half], x[..., half:]
        twiddle = twiddles[lax.iota(np.uint32, half) >> depth << depth]
        return stack([a + b, (a - b) * twiddle]).reshape(x.shape), None

    return lax.scan(layer, x, lax.iota(np.uint32, half.bit_length()))[0] if half else x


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
    """To 2^bits values. `root` and `shift` are the forward transform's."""
    *batch, n = x.shape
    p = x.field.modulus
    x = bit_reverse(x) if input_reversed else x
    if inverse:
        x = bit_reverse(_to_bit_reversed(x, pow(root, -1, p))) * pow(n, -1, p)
        x = x if shift is None else x * powers(elementwise.inverse(shift), count=n)
        return bit_reverse(x) if output_reversed else x
    x = x if shift is None else x * powers(shift, count=n)
    x = _to_bit_reversed(
        concatenate([x, Elements.full(x.field, 0, (*batch, (1 << bits) - n))]), root
    )
    return x if output_reversed else bit_reverse(x)


def evaluate(coeffs: Elements, z: Elements) -> Elements:
    return vecdot(coeffs, powers(z, count=coeffs.shape[-1]))


def fri_fold(
    evals: Elements, beta: Elements, shift: Elements | None, *, reversed: bool
) -> Elements:
    """f_even(x^2) = (f(x) + f(-x)) / 2, and f_odd(x^2) = (f(x) - f(-x)) / 2x."""
    base, half = evals.field.base, evals.shape[-1] // 2
    inverse_root = pow(root_of_unity(base, half.bit_length()), -1, base.modulus)
    inverse_xs = powers(Elements.full(base, inverse_root), count=half)
    inverse_xs = inverse_xs if shift is None else inverse_xs * elementwise.inverse(shift)
    if reversed:
        a, b, inverse_xs = evals[..., 0::2], evals[..., 1::2], bit_reverse(inverse_xs)
    else:
        a, b = evals[..., :half], evals[..., half:]
    return (a + b + (a - b) * inverse_xs * beta) * pow(2, -1, base.modulus)
