"""The histogram kernel, and the hash table that turns queries into its indices."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np

from jaxfield._native.call import call
from jaxfield.reference.elements import Elements
from jaxfield.reference.lookups import as_bins, with_number_left_out


def histogram(indices: jax.Array | Elements, *, length: int) -> tuple[jax.Array, jax.Array]:
    is_words = not isinstance(indices, Elements) and indices.dtype.itemsize == 4
    bins = indices if is_words else as_bins(indices)
    [counts] = call("histogram", [(bins, 1)], [(np.dtype(np.int32), (length,))])
    return with_number_left_out(counts, indices.shape[-1])


def multiplicities(table: Any, queries: Any) -> tuple[jax.Array, jax.Array]:
    table, queries = tuple(jax.tree.leaves(table)), tuple(jax.tree.leaves(queries))
    result = np.dtype(np.uint32), queries[0].shape[-1:]
    [places] = call("find", [(table, 1), (queries, 1)], [result])
    return histogram(places, length=table[0].shape[-1])
