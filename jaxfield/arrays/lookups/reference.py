"""Counting. Keys are any pytree of planes, as equal elements have equal words."""

from __future__ import annotations

import functools
import operator

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield.arrays.runs.reference import over_rows
from jaxfield.arrays.sorting.reference import count_below, order_of
from jaxfield.fields.conversions import canonical_words, to_limbs
from jaxfield.fields.elements import Elements, Planar

NO_BIN = np.uint32(2**32 - 1)


def as_bins(indices: jax.Array | Elements) -> jax.Array:
    """As uint32, in which an index that is negative or has more bits lies past every bin."""
    if isinstance(indices, Elements):
        low, *higher = canonical_words(indices)
    else:
        low, *higher = jnp.unstack(to_limbs(indices), axis=-1)
    return jnp.where(higher[0] == 0, low, NO_BIN) if higher else low


def with_number_left_out(counts: jax.Array, total: int) -> tuple[jax.Array, jax.Array]:
    return counts, total - counts.sum(-1, dtype=np.int32)


def histogram(indices: jax.Array | Elements, *, length: int) -> tuple[jax.Array, jax.Array]:
    def count(bins: jax.Array) -> jax.Array:
        return jnp.zeros(length + 1, np.int32).at[jnp.minimum(bins, length)].add(1)[:length]

    return with_number_left_out(over_rows(count, as_bins(indices)), indices.shape[-1])


def multiplicities(table: Planar, queries: Planar) -> tuple[jax.Array, jax.Array]:
    def words_of(keys: Planar) -> list[jax.Array]:
        return [w for plane in jax.tree.leaves(keys) for w in jnp.unstack(to_limbs(plane), axis=-1)]

    def first_places(table: list[jax.Array], queries: list[jax.Array]) -> jax.Array:
        if not table[0].size:
            return jnp.full(queries[0].shape, NO_BIN)
        order = order_of(table, 0)
        place = order.at[count_below([word[order] for word in table], queries)].get(mode="clip")
        matches = (word[place] == query for word, query in zip(table, queries, strict=True))
        return jnp.where(functools.reduce(operator.and_, matches), place.astype(np.uint32), NO_BIN)

    words = words_of(table)
    return histogram(over_rows(first_places, words, words_of(queries)), length=words[0].shape[-1])
