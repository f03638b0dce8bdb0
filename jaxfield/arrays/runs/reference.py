"""Run-length encoding. Keys are any pytree of planes, as equal elements have equal words."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield.fields.elements import Planar


def over_rows(function: Callable[..., Any], *operands: Any) -> Any:
    """Applies a function of 1-D operands to each row. Their leading axes broadcast."""
    batch = jnp.broadcast_shapes(*(plane.shape[:-1] for plane in jax.tree.leaves(operands)))
    for _ in batch:
        function = jax.vmap(function)
    return function(*jax.tree.map(lambda x: jnp.broadcast_to(x, (*batch, x.shape[-1])), operands))


def run_length_encode(keys: Planar, *, size: int) -> tuple[Planar, jax.Array, jax.Array]:
    def encode(keys: Planar) -> tuple[Planar, jax.Array, jax.Array]:
        planes = jax.tree.leaves(keys)
        length = planes[0].shape[0]
        changes = functools.reduce(operator.or_, (plane[1:] != plane[:-1] for plane in planes))
        is_end = jnp.append(changes, True)[:length]
        # Each run's last key goes to the run's place, and every other key nowhere.
        place = jnp.where(is_end, jnp.cumsum(is_end, dtype=np.int32) - 1, size)

        def compact(plane: jax.Array) -> jax.Array:
            return jnp.zeros(size, plane.dtype).at[place].set(plane, mode="drop")

        ends = compact(jnp.arange(length, dtype=np.int32) + 1)
        counts = jnp.maximum(ends - jnp.pad(ends, (1, 0))[:-1], 0)
        return jax.tree.map(compact, keys), counts, is_end.sum(dtype=np.int32)

    return over_rows(encode, keys)


def run_length_decode(values: Planar, counts: jax.Array, *, size: int) -> tuple[Planar, jax.Array]:
    """Also whether the counts of each row are possible and fit."""

    def decode(values: Planar, counts: jax.Array) -> tuple[Planar, jax.Array]:
        wide = counts if counts.dtype.itemsize >= 4 else counts.astype(np.int32)
        with jax.enable_x64(True):  # so that no count can wrap the sums round
            sums = jnp.cumsum(jnp.clip(wide, 0, size), dtype=np.uint64)
            ends = jnp.minimum(sums, size).astype(np.int32)
            fit = ((wide >= 0) & (wide <= size) & (sums <= size)).all()
        run = jnp.cumsum(jnp.zeros(size, np.int32).at[ends].add(1, mode="drop"))
        return jax.tree.map(lambda plane: jnp.pad(plane, (0, 1))[run], values), fit

    return over_rows(decode, values, counts)
