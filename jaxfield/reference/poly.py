"""Univariate polynomials. A shift of None is 1."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield._parameters import FieldParameters
from jaxfield.reference import elementwise, reductions
from jaxfield.reference.elements import Elements, concatenate, stack, where
from jaxfield.reference.elementwise import equal
from jaxfield.reference.reductions import powers, vecdot


@dataclasses.dataclass(frozen=True)
class Toolkit:
    """What the functions that have no kernel of their own are made of."""

    multiply: Callable[[Elements, Elements], Elements] = Elements.__mul__
    inverse: Callable[[Elements], Elements] = elementwise.inverse
    power: Callable[..., Elements] = elementwise.power
    powers: Callable[..., Elements] = reductions.powers
    prod: Callable[..., Elements] = reductions.prod
    vecdot: Callable[..., Elements] = reductions.vecdot


REFERENCE = Toolkit()


@functools.cache
def root_of_unity(field: FieldParameters, bits: int) -> int:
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


def bit_reverse(x: Any) -> Any:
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


def coefficients(evals: Elements, *, ntt: Callable[..., Elements] = ntt) -> Elements:
    """From the values on a subgroup, both in natural order."""
    bits = evals.shape[-1].bit_length() - 1
    orders = {"input_reversed": False, "output_reversed": False}
    return ntt(
        evals, None, bits=bits, root=root_of_unity(evals.field, bits), inverse=True, **orders
    )


def lde(
    evals: Elements,
    shift: Elements | None,
    *,
    bits: int,
    output_reversed: bool,
    ntt: Callable[..., Elements] = ntt,
) -> Elements:
    coeffs, root = coefficients(evals, ntt=ntt), root_of_unity(evals.field, bits)
    orders = {"input_reversed": False, "output_reversed": output_reversed}
    return ntt(coeffs, shift, bits=bits, root=root, inverse=False, **orders)


def evaluate(coeffs: Elements, z: Elements) -> Elements:
    return vecdot(coeffs, powers(z, count=coeffs.shape[-1]))


def interpolate(
    xs: Elements, ys: Elements, *, using: Toolkit = REFERENCE
) -> tuple[Elements, jax.Array]:
    """Lagrange's sum of weight[i] * M(X) / (X - xs[i]), and whether the xs are distinct."""
    *batch, n = xs.shape
    gaps = where(jnp.eye(n, dtype=bool), 1, xs[..., :, None] - xs[..., None, :])
    denominators = using.prod(gaps, axes=(gaps.ndim - 1,))
    weights = using.multiply(ys, using.inverse(denominators))

    def times_root_factor(m: Elements, x: Elements) -> tuple[Elements, None]:
        return m._map(lambda plane: jnp.roll(plane, 1, -1)) - using.multiply(m, x[..., None]), None

    one = where(jnp.arange(2 * n) == 0, Elements.full(xs.field, 1, (*batch, 1)), 0)
    m = lax.scan(times_root_factor, one.varying_like(xs), xs.moveaxis(-1, 0))[0]
    # Coefficient j of M(X) / (X - x) is the sum over k of M[j + k + 1] * x^k.
    moments = using.vecdot(using.powers(xs, count=n), weights[..., None], axes=(-2, -2))
    hankel = m[..., jnp.arange(n)[:, None] + jnp.arange(n) + 1]
    return using.vecdot(hankel, moments[..., None, :]), ~equal(denominators, 0).any()


def from_subgroup(evals: Elements, z: Elements, *, using: Toolkit = REFERENCE) -> Elements:
    """Value i has the weight (z^n - 1) / (n * z) / (1 / w^i - 1 / z)."""
    base, n = evals.field.base, evals.shape[-1]
    inverse_root = pow(root_of_unity(base, n.bit_length() - 1), -1, base.modulus)
    z_to_n = using.power(z, (jnp.uint32(n % 2**32), jnp.uint32(n >> 32)), bits=n.bit_length())
    inverse_z = using.inverse(z)
    gaps = using.powers(Elements.full(base, inverse_root), count=n) - inverse_z[..., None]
    # In the domain one weight is 1, and the others are 0. At zero all are 1 / n.
    in_domain, at_zero = equal(z_to_n, 1), equal(z, 0)
    flags = where(equal(gaps, 0) | at_zero[..., None], Elements.full(base, 1), 0)
    weights = using.inverse(where((in_domain | at_zero)[..., None], flags, gaps))
    scale = where(at_zero, 1, using.multiply(z_to_n - 1, inverse_z)) * pow(n, -1, base.modulus)
    return using.multiply(using.vecdot(evals, weights), where(in_domain, 1, scale))


def barycentric(
    evals: Elements,
    z: Elements,
    shift: Elements | None,
    *,
    using: Toolkit = REFERENCE,
    from_subgroup: Callable[[Elements, Elements], Elements] = from_subgroup,
) -> Elements:
    return from_subgroup(evals, z if shift is None else using.multiply(z, using.inverse(shift)))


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
