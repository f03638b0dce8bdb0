"""Binary operations, powers and inversion. `Elements` itself has the ring operations."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.arrays.views.reference import Window, read
from jaxfield.fields import number_theory
from jaxfield.fields.conversions import canonical_words
from jaxfield.fields.elements import Elements, unify, where
from jaxfield.fields.primes import WORD_MASK

Windows = tuple[Window | None, Window | None]


def small_power(x: Elements, *, exponent: int, window: Window | None = None) -> Elements:
    """Unrolled, so that it fuses with its neighbours."""
    x = read(x, window)
    if exponent < 2:
        return x if exponent else Elements.full(x.field, 1, x.shape)
    root = small_power(x, exponent=exponent // 2)
    return root * root * x if exponent % 2 else root * root


def power(
    x: Elements, words: Sequence[jax.Array], *, bits: int, windows: Windows = (None, None)
) -> Elements:
    """x^e by squaring and multiplying. e has `bits` bits, and `words` holds them low word first."""
    x, limbs = read(x, windows[0]), jnp.stack(read(words, windows[1]))

    def step(i: jax.Array, result: Elements) -> Elements:
        bit = jnp.asarray(bits - 1 - i, np.uint32)
        is_set = limbs[bit // 32] >> bit % 32 & 1 == 1
        return result * result * where(is_set, x, 1)

    ones = Elements.full(x.field, 1, jnp.broadcast_shapes(x.shape, limbs.shape[1:]))
    return lax.fori_loop(0, bits, step, ones.varying_like(x, limbs))


def _frobenius(x: Elements) -> Elements:
    """x^p, which is linear in the coefficients."""
    field = x.field
    sums = [Elements.full(field.base, 0, x.shape)] * field.degree
    rows = number_theory.frobenius_matrix(field.polynomial, field.modulus)
    for coefficient, row in zip(x.coefficients, rows, strict=True):
        for k, factor in enumerate(row):
            if factor:
                sums[k] += coefficient * factor
    return Elements.from_coefficients(field, sums)


def inverse(x: Elements) -> Elements:
    """1 / x, and 0 for 0."""
    if x.field.degree == 1:
        exponent = x.field.modulus - 2
        words = [jnp.uint32(exponent >> shift & WORD_MASK) for shift in (0, 32)]
        return power(x, words, bits=exponent.bit_length())

    def with_one_more(_: int, products: tuple[Elements, Elements]) -> tuple[Elements, Elements]:
        conjugates = _frobenius(products[1])
        return conjugates, conjugates * x

    # x times all its conjugates x^p, x^(p^2), ... is in the prime field.
    conjugates, norm = lax.fori_loop(1, x.field.degree, with_one_more, (x, x))
    return conjugates * inverse(norm.coefficients[0])


def equal(a: Elements, b: Elements | int) -> jax.Array:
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


_ON_ELEMENTS: dict[str, Callable[[Elements, Elements], Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "minimum": lambda a, b: where(less(a, b), a, b),
    "maximum": lambda a, b: where(less(a, b), b, a),
    "equal": equal,
    "not_equal": lambda a, b: ~equal(a, b),
    "less": less,
    "less_equal": lambda a, b: ~less(b, a),
    "greater": lambda a, b: less(b, a),
    "greater_equal": lambda a, b: ~less(a, b),
}
COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}
ORDERED = COMPARISONS - {"equal", "not_equal"} | {"minimum", "maximum"}


def binary(x: Any, y: Any, *, name: str, windows: Windows) -> Any:
    """The operation that `jax.numpy` calls `name`, on two field arrays or two plain ones."""
    function = _ON_ELEMENTS[name] if isinstance(x, Elements) else getattr(jnp, name)
    return function(read(x, windows[0]), read(y, windows[1]))
