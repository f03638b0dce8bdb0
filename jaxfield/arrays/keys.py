"""Keys: an integer array, a field array, or a tuple of such columns."""

from __future__ import annotations

from typing import Any, TypeGuard

import jax

from jaxfield.arrays.array import Values
from jaxfield.arrays.integers import integer_array, plain_array
from jaxfield.arrays.operands import stack_if_elements
from jaxfield.fields.planes import Planes
from jaxfield.runtime import modules

MAX_COUNT = modules.limit("max_count")
_MAX_KERNEL_WORDS = modules.limit("max_key_words")


def is_columns(keys: object) -> TypeGuard[tuple[Any, ...]]:
    """A tuple of integers is one column, as NumPy would read it."""
    return isinstance(keys, tuple) and any(
        isinstance(column, list | tuple) or getattr(column, "ndim", 0) for column in keys
    )


def as_column(values: Values) -> Any:
    values = stack_if_elements(values)
    return values if isinstance(values, Planes) else plain_array(integer_array(values))


def as_keys(name: str, keys: Values) -> Any:
    """The columns as arrays of one shape, with rows that can be counted."""
    columns = [as_column(column) for column in (keys if is_columns(keys) else [keys])]
    shapes = [column.shape for column in columns]
    if len(set(shapes)) > 1:
        raise ValueError(f"the columns of {name} must have one shape, got {shapes}")
    require_countable(name, shapes[0])
    return tuple(columns) if is_columns(keys) else columns[0]


def require_countable(name: str, shape: tuple[int, ...]) -> None:
    if not shape:
        raise ValueError(f"{name} must have an axis, got a single value")
    if shape[-1] > MAX_COUNT:
        raise ValueError(f"{name} has rows of {shape[-1]}, but int32 counts end at {MAX_COUNT}")


def fits_kernel(keys: Values, *_: object, **__: object) -> bool:
    sizes = [plane.dtype.itemsize for plane in jax.tree.leaves(keys)]
    return min(sizes) >= 4 and sum(sizes) <= 4 * _MAX_KERNEL_WORDS
