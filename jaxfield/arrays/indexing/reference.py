"""Updates at an index. `values` has the shape of `x[index]`."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.fields.conversions import sum_by_digits
from jaxfield.fields.elements import Elements, Subscript


def set_distinct(x: Elements, index: Subscript, values: Elements) -> Elements:
    """Where an index repeats, its values must be equal."""
    return x._map(lambda plane, update: plane.at[index].set(update, mode="drop"), values)


def set_box(x: Elements, index: tuple[Any, ...], values: Elements) -> Elements:
    """For positions and slices of step 1. On a GPU, XLA's scatter takes twice as long."""
    parts = [part for part in index if part is not None]
    gap = next((k for k, part in enumerate(parts) if part is Ellipsis), len(parts))
    before, after = parts[:gap], parts[gap + 1 :]
    whole_axes = [slice(None)] * (x.ndim - len(before) - len(after))
    extents = [*map(_extent, before + whole_axes + after, x.shape)]
    block = values.reshape([size for _, size in extents])
    starts = [start for start, _ in extents]
    return x._map(lambda plane, update: lax.dynamic_update_slice(plane, update, starts), block)


def _extent(part: Any, length: int) -> tuple[Any, int]:
    if isinstance(part, slice):
        taken = range(length)[part]
        return taken.start, len(taken)
    return (part.start, part.size) if hasattr(part, "start") else (part, 1)


def last_at_each_index(x: Elements, index: Subscript, values: Elements) -> Elements:
    """Replaces each value by the last one that has its index.

    A scatter may pick any of the candidates, and another one for each plane.
    """
    order = jnp.arange(values.size, dtype=np.uint32).reshape(values.shape)
    last = jnp.zeros(x.shape, np.uint32).at[index].max(order, mode="drop")[index]
    return values.reshape(-1)[last]


def total_at_each_index(x: Elements, index: Subscript, values: Elements) -> Elements:
    """Replaces each value by the sum of all those that have its index."""

    def add_up(digits: jax.Array) -> jax.Array:
        return jnp.zeros(x.shape, np.uint32).at[index].add(digits, mode="drop")[index][..., None]

    return sum_by_digits(values, 32 - values.size.bit_length(), add_up)
