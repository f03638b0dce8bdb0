"""Division, powers and comparisons. `Elements` itself has the ring operations."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.reference.conversions import canonical_words
from jaxfield.reference.elements import Elements, unify, where
from jaxfield.reference.primes import WORD_MASK


def limbs_of(number: int) -> np.ndarray:
    """The 32-bit words of a non-negative integer, low word first."""
    shifts = range(0, max(number.bit_length(), 1), 32)
    return np.array([number >> shift & WORD_MASK for shift in shifts], np.uint32)


def small_power(x: Elements, *, exponent: int) -> Elements:
    """Unrolled, so that it fuses with its neighbours."""
    if exponent < 2:
        return x if exponent else Elements.full(x.field, 1, x.shape)
    root = small_power(x, exponent=exponent // 2)
    return root * root * x if exponent % 2 else root * root


def power(x: Elements, limbs: jax.Array) -> Elements:
    """x^e, where the last axis of `limbs` holds the words of e. Square and multiply."""
    bits = 32 * limbs.shape[-1]

    def step(i: jax.Array, result: Elements) -> Elements:
        bit = jnp.asarray(bits - 1 - i, np.uint32)
        is_set = limbs[..., bit // 32] >> bit % 32 & 1 == 1
        return result * result * where(is_set, x, 1)

    shape = jnp.broadcast_shapes(x.shape, limbs.shape[:-1])
    return lax.fori_loop(0, bits, step, Elements.full(x.field, 1, shape) + x * 0)


def inverse(x: Elements) -> Elements:
    """1 / x, and 0 for 0."""
    # A polynomial in x^s times its conjugate, x^s -> -x^s, is a polynomial in x^2s. In the end the
    # product is in the prime field, where the inverse is the power p - 2.
    norm, conjugates, step = x, [], 1
    while step < x.field.degree:
        flipped = [-c if k // step % 2 else c for k, c in enumerate(norm.coefficients)]
        conjugates.append(Elements.from_coefficients(x.field, flipped))
        norm, step = norm * conjugates[-1], 2 * step
    scale = power(norm.coefficients[0], jnp.asarray(limbs_of(x.field.modulus - 2)))
    return functools.reduce(operator.mul, reversed(conjugates), scale)


def equal(a: Elements, b: Elements) -> jax.Array:
    a, b = unify(a, b)
    return functools.reduce(operator.and_, map(jnp.equal, a.planes, b.planes))


def less(a: Elements, b: Elements) -> jax.Array:
    """By the canonical integers of a prime field."""
    a, b = unify(a, b)
    return words_less(canonical_words(a), canonical_words(b))


def words_less(a: Sequence[jax.Array], b: Sequence[jax.Array]) -> jax.Array:
    """Compares integers given as words, low word first."""
    result = a[0] < b[0]
    for x, y in zip(a[1:], b[1:], strict=True):
        result = jnp.where(x == y, result, x < y)
    return result
