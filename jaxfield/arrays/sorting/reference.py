"""Sorting by one word at a time, low word first: XLA's radix sort takes a single key."""

from __future__ import annotations

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.arrays.elementwise.reference import words_less
from jaxfield.arrays.runs.reference import over_rows
from jaxfield.fields.conversions import canonical_words, from_word
from jaxfield.fields.elements import Elements

Words = Sequence[jax.Array]  # of integers, low word first


def sort(x: Elements, *, axis: int) -> Elements:
    words = canonical_words(x)
    if len(words) == 1:
        return from_word(lax.sort(words[0], axis), x.field)
    low, high = lax.sort(words, axis, is_stable=True, num_keys=1)
    high, low = lax.sort((high, low), axis, is_stable=True, num_keys=1)
    return from_word(high, x.field) * 2**32 + from_word(low, x.field)


def order_of(words: Words, axis: int) -> jax.Array:
    order = lax.broadcasted_iota(np.int32, words[0].shape, axis)
    for position, word in enumerate(words):
        key = jnp.take_along_axis(word, order, axis) if position else word
        _, order = lax.sort((key, order), axis, is_stable=True, num_keys=1)
    return order


def argsort(x: Elements, *, axis: int) -> jax.Array:
    return order_of(canonical_words(x), axis)


def count_below(table: Words, queries: Words, *, or_equal: bool = False) -> jax.Array:
    """Binary search in a sorted 1-D table, which finds the answer bit by bit."""
    length = table[0].shape[0]
    bits = length.bit_length()

    def step(i: jax.Array, found: jax.Array) -> jax.Array:
        tried = found + (1 << (bits - 1 - i)).astype(np.int32)
        entry = [word[jnp.minimum(tried, length) - 1] for word in table]
        is_below = ~words_less(queries, entry) if or_equal else words_less(entry, queries)
        return jnp.where(is_below & (tried <= length), tried, found)

    none = jnp.zeros_like(queries[0], np.int32)
    return (
        lax.scan(lambda found, i: (step(i, found), None), none, jnp.arange(bits), unroll=8)[0]
        if length
        else none
    )


def searchsorted(table: Elements, queries: Elements, *, right: bool) -> jax.Array:
    def search(table: Elements, queries: Elements) -> jax.Array:
        return count_below(canonical_words(table), canonical_words(queries), or_equal=right)

    return search(table, queries) if table.ndim == 1 else over_rows(search, table, queries)
