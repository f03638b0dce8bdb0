"""Sorting and searching in canonical order. On plain arrays the functions match `jax.numpy`."""

from __future__ import annotations

from typing import Any, Literal

import jax
import jax.numpy as jnp
from numpy.lib.array_utils import normalize_axis_index

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.integers import plain_array
from jaxfield.arrays.keys import require_countable
from jaxfield.arrays.operands import field_operands, require_ordered, stack_if_elements
from jaxfield.arrays.sorting import reference
from jaxfield.runtime.operation import Operation

_sort = Operation(reference.sort)
_argsort = Operation(reference.argsort)
_searchsorted = Operation(reference.searchsorted)


def _sorted_axis(x: FieldArray, axis: int) -> int:
    require_ordered(x)
    axis = normalize_axis_index(axis, x.ndim)
    require_countable("x", x.shape[: axis + 1])
    return axis


def sort(x: Values, axis: int = -1) -> Any:
    """The elements in rising order.

    >>> jf.sort(jf.KoalaBear([3, 1, 2]))
    KoalaBear([1, 2, 3])
    """
    if not isinstance(x := stack_if_elements(x), FieldArray):
        return jnp.sort(plain_array(x), axis)
    return _sort(x, axis=_sorted_axis(x, axis))


def argsort(x: Values, axis: int = -1) -> jax.Array:
    """The int32 indices that sort x. Equal elements keep their order.

    >>> jf.argsort(jf.KoalaBear([-1, 5, 0])).tolist()
    [2, 1, 0]
    """
    if not isinstance(x := stack_if_elements(x), FieldArray):
        return jnp.argsort(plain_array(x), axis)
    return _argsort(x, axis=_sorted_axis(x, axis))


def searchsorted(
    table: Values, queries: Values, side: Literal["left", "right"] = "left"
) -> jax.Array:
    """Where each query would go in a sorted table: before equal elements, or else after them.

    A 1-D table takes queries of any shape. Otherwise the leading axes of the two broadcast.

    >>> jf.searchsorted(jf.KoalaBear([10, 20, 20, 30]), [20, 25], side="right").tolist()
    [3, 3]
    """
    if side not in ("left", "right"):
        raise ValueError(f'side must be "left" or "right", got {side!r}')
    given = stack_if_elements(table), stack_if_elements(queries)
    if not any(isinstance(x, FieldArray) for x in given):
        return jnp.searchsorted(plain_array(table), plain_array(queries), side)
    table, queries = field_operands(*given)
    table, queries = require_ordered(table, given[0]), require_ordered(queries, given[1])
    require_countable("the table", table.shape)
    if table.ndim > 1:
        require_countable("queries", queries.shape)
    return _searchsorted(table, queries, right=side == "right")
