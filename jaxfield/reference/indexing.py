"""Updates at indices that may repeat. `values` has the shape of `x[index]`."""

from __future__ import annotations

import functools
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxfield.reference.conversions import from_word
from jaxfield.reference.elements import Elements


def set_distinct(x: Elements, index: Any, values: Elements) -> Elements:
    """Where an index repeats, its values must be equal."""
    return x._map(lambda plane, update: plane.at[index].set(update, mode="drop"), values)


def last_at_each_index(x: Elements, index: Any, values: Elements) -> Elements:
    """Replaces each value by the last one that has its index.

    A scatter may pick any of the candidates, and another one for each plane.
    """
    order = jnp.arange(values.size, dtype=np.uint32).reshape(values.shape)
    last = jnp.zeros(x.shape, np.uint32).at[index].max(order, mode="drop")[index]
    return values.reshape(-1)[last]


def total_at_each_index(x: Elements, index: Any, values: Elements) -> Elements:
    """Replaces each value by the sum of all those that have its index.

    Scatter adds integers, so the words are cut into digits too small to overflow.
    """
    digit_bits = 32 - values.size.bit_length()
    prime, base = x.prime, x.field.base
    # Stored words count in this unit, which is 1 unless the field has a Montgomery form.
    unit = pow(prime.encode(1)[0], -1, prime.p)

    def digit_total(plane: Any, shift: int, weight: int) -> Elements:
        digits = plane >> shift & np.uint32((1 << digit_bits) - 1)
        totals = jnp.zeros(x.shape, np.uint32).at[index].add(digits, mode="drop")[index]
        return from_word(totals, base) * (weight << shift)

    def coefficient_total(c: Elements) -> Elements:
        parts = [
            digit_total(plane, shift, unit << 32 * word)
            for word, plane in enumerate(c.planes)
            for shift in range(0, 32, digit_bits)
        ]
        return functools.reduce(Elements.__add__, parts)

    return Elements.from_coefficients(x.field, [*map(coefficient_total, values.coefficients)])
