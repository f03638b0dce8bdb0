"""Between elements and integers, on the device."""

from __future__ import annotations

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.fields.description import FieldDescription
from jaxfield.fields.elements import Elements, stack, where
from jaxfield.fields.planes import Shape
from jaxfield.fields.primes import arithmetic_modulo


def to_limbs(integers: jax.Array) -> jax.Array:
    """The 32-bit words of each integer in two's complement, low word first, on a new last axis."""
    if integers.dtype.itemsize == 8:
        return lax.bitcast_convert_type(integers, np.uint32)
    return integers.astype(np.uint32)[..., None]


def from_limbs(limbs: jax.Array, *, field: FieldDescription, signed: bool) -> Elements:
    """The integers with these limbs, in the prime field."""
    words = jnp.unstack(limbs, axis=-1)
    value = from_word(words[-1], field)
    if signed:
        value = where(words[-1] >> 31 == 1, value - 2**32, value)
    for word in reversed(words[:-1]):
        value = value * 2**32 + from_word(word, field)
    return value


def from_integers(integers: jax.Array, *, field: FieldDescription) -> Elements:
    signed = jnp.issubdtype(integers.dtype, np.signedinteger)
    return from_limbs(to_limbs(integers), field=field, signed=signed)


def from_word(word: jax.Array, field: FieldDescription) -> Elements:
    return Elements(field.base, arithmetic_modulo(field.modulus).from_word(word))


def from_coefficients(x: Elements, *, field: FieldDescription) -> Elements:
    """Reads the last axis as the coefficients of one element."""
    return Elements.from_coefficients(field, [x[..., k] for k in range(field.degree)])


def to_coefficients(x: Elements) -> Elements:
    return stack(x.coefficients)


def flat_coefficients(x: Elements) -> Elements:
    """Each element of the last axis replaced by its coefficients."""
    return to_coefficients(x).reshape(*x.shape[:-1], x.shape[-1] * x.field.degree)


def canonical_words(x: Elements) -> list[jax.Array]:
    """Each coefficient as an integer in [0, p), in the order of the planes."""
    return [word for c in x.coefficients for word in x.prime.canonical(c.planes)]


def to_canonical(x: Elements) -> jax.Array:
    return jnp.stack(canonical_words(x), axis=-1)


def to_words(x: Elements) -> jax.Array:
    return x.planes[0] if x.field.words == 1 else jnp.stack(x.planes, axis=-1)


def from_words(words: jax.Array, *, field: FieldDescription) -> Elements:
    raw = Elements(field, (words,) if field.words == 1 else jnp.unstack(words, axis=-1))
    return Elements(field, tuple(w for c in raw.coefficients for w in raw.prime.reduce(c.planes)))


def random(key: jax.Array, *, field: FieldDescription, shape: Shape) -> Elements:
    """Each coefficient is a random integer 96 bits longer than p, so its bias is below 2^-96."""
    shape = (field.degree, *shape)

    def append_word(i: jax.Array, value: Elements) -> Elements:
        word = jax.random.bits(jax.random.fold_in(key, i), shape, np.uint32)
        return value * 2**32 + from_word(word, field)

    zero = Elements.full(field.base, 0, shape)
    drawn = lax.fori_loop(0, field.coefficient_words + 3, append_word, zero)
    return Elements.from_coefficients(field, [drawn[k] for k in range(field.degree)])


def sum_by_digits(
    x: Elements, digit_bits: int, add_up: Callable[[jax.Array], jax.Array]
) -> Elements:
    """Sums of elements, from `add_up`, which sums small digits of their words and gives limbs."""
    base = x.field.base
    # Stored words count in this unit, which is 1 unless the field has a Montgomery form.
    unit = pow(x.prime.encode(1)[0], -1, base.modulus)

    def of_coefficient(c: Elements) -> Elements:
        parts = [
            from_limbs(
                add_up(plane >> shift & np.uint32(2**digit_bits - 1)), field=base, signed=False
            )
            * (unit << 32 * word + shift)
            for word, plane in enumerate(c.planes)
            for shift in range(0, 32, digit_bits)
        ]
        return functools.reduce(Elements.__add__, parts)

    return Elements.from_coefficients(x.field, [*map(of_coefficient, x.coefficients)])


def is_reduced(x: Elements) -> jax.Array:
    """Whether each element's words are below p. Only a forged array has others."""
    same = map(jnp.equal, x.planes, from_words(to_words(x), field=x.field).planes)
    return functools.reduce(jnp.logical_and, same)


def bit_field(x: Elements, shift: jax.Array, count: jax.Array | np.uint32) -> Elements:
    """`count` < 32 bits of each canonical integer, from bit `shift` up."""
    low, *higher = canonical_words(x)
    word = low >> shift  # XLA shifts by 32 or more to 0, and a negative amount is such a one
    for high in higher:
        word |= high << (np.uint32(32) - shift) | high >> (shift - np.uint32(32))
    return from_word(word & (np.uint32(1) << count) - np.uint32(1), x.field)
