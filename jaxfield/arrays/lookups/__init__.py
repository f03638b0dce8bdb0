"""Counting for lookup arguments, along the last axis."""

from __future__ import annotations

import itertools
from typing import Any

import jax
import numpy as np

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.integers import Integers, indices_or_minus_one, integer_array
from jaxfield.arrays.keys import (
    MAX_COUNT,
    as_column,
    as_keys,
    is_columns,
    require_countable,
)
from jaxfield.arrays.lookups import kernels
from jaxfield.arrays.operands import (
    field_operands,
    require_broadcast,
    require_ordered,
    stack_if_elements,
)
from jaxfield.fields.description import common_field
from jaxfield.fields.planes import shape_of
from jaxfield.runtime.operation import Implementation
from jaxfield.runtime.sizes import count


def histogram(
    indices: Integers, length: int, *, implementation: Implementation = None
) -> tuple[jax.Array, jax.Array]:
    """How often each of 0, ..., length - 1 occurs, and how many indices are none of these.

    `indices` holds integers, or elements of a prime field. The counts are int32.

    >>> counts, num_outside = jf.histogram([-1, 0, 2, 2, 9], 4)
    >>> counts.tolist(), int(num_outside)
    ([1, 0, 2, 0], 2)
    """
    length = count("length", length, MAX_COUNT)
    if isinstance(indices := stack_if_elements(indices), FieldArray):
        require_ordered(indices)
    else:
        indices = indices_or_minus_one(integer_array(indices), length)
    require_countable("indices", indices.shape)
    return kernels.histogram(indices, length=length, implementation=implementation)


def multiplicities(
    table: Values, queries: Values, *, implementation: Implementation = None
) -> tuple[jax.Array, jax.Array]:
    """How often each entry of the table is queried, and how many queries are not in it.

    Both are integer arrays, field arrays or tuples of such columns, and their leading axes
    broadcast. A value that the table repeats counts at its first place. The counts are int32.

    >>> counts, num_missing = jf.multiplicities(jf.KoalaBear([10, 20, 30]), [20, 20, 30, 25])
    >>> counts.tolist(), int(num_missing)
    ([0, 2, 1], 1)
    """
    sides = [side if is_columns(side) else (side,) for side in (table, queries)]
    if len(sides[0]) != len(sides[1]):
        raise ValueError(f"the table has {len(sides[0])} columns, and the queries {len(sides[1])}")
    table, queries = zip(*itertools.chain(*map(_comparable, *sides)), strict=True)
    require_countable("the table", table[0].shape)
    require_countable("queries", queries[0].shape)
    table, queries = as_keys("the table", table), as_keys("queries", queries)
    require_broadcast(shape_of(table)[:-1], shape_of(queries)[:-1])
    return kernels.multiplicities(table, queries, implementation=implementation)


def _comparable(a: Values, b: Values) -> list[tuple[Any, Any]]:
    """Two columns as pairs of columns in which equal values, and no others, have equal words."""
    a, b = stack_if_elements(a), stack_if_elements(b)
    if isinstance(a, FieldArray) or isinstance(b, FieldArray):
        a, b = field_operands(a, b)
        field = common_field(a.field, b.field)
        return [(a.astype(field), b.astype(field))]
    a, b = as_column(a), as_column(b)
    dtype = np.result_type(
        a.dtype, b.dtype, np.int32 if "i" in a.dtype.kind + b.dtype.kind else np.uint32
    )
    if dtype.kind != "f" and dtype == jax.dtypes.canonicalize_dtype(dtype):
        # Even an astype that changes nothing costs an eager call some microseconds.
        a, b = (x if x.dtype == dtype else x.astype(dtype) for x in (a, b))
        return [(a, b)]
    # No dtype holds both. Two's complement would take -1 for 2^32 - 1, so compare the signs too.
    bits = f"u{max(a.dtype.itemsize, b.dtype.itemsize)}"
    return [(a.astype(bits), b.astype(bits)), ((a < 0).astype("u4"), (b < 0).astype("u4"))]
