"""Indexing of field arrays: JAX's rules, except that a concrete index is checked."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield._integers import count, integer_array, plain_array
from jaxfield._operands import field_operands, holds_jax_arrays
from jaxfield._planes import Shape
from jaxfield.reference import indexing
from jaxfield.reference.elements import Elements

if TYPE_CHECKING:
    from jaxfield.array import FieldArray


def checked_index(index: Any, shape: Shape) -> tuple[Any, ...]:
    parts = [_as_part(part) for part in (index if isinstance(index, tuple) else (index,))]
    spans = [_axes_taken(part) for part in parts]
    if sum(spans) > len(shape):
        raise IndexError(f"too many indices: {sum(spans)} for an array of shape {shape}")
    axis = 0
    for position, (part, span) in enumerate(zip(parts, spans, strict=True)):
        if isinstance(part, int | np.ndarray | jax.Array) and not _is_mask(part):
            _check_bounds(part, axis, shape[axis])
        if isinstance(part, np.ndarray):
            parts[position] = plain_array(part)
        axis += len(shape) - sum(spans) if part is Ellipsis else span
    return tuple(parts)


def _as_part(part: Any) -> Any:
    if part is None or part is Ellipsis or isinstance(part, slice) or type(part) is int:
        return part
    return integer_array(jnp.asarray(part) if holds_jax_arrays(part) else part)


def _is_mask(part: Any) -> bool:
    return getattr(part, "dtype", None) == np.bool_


def _axes_taken(part: Any) -> int:
    return 0 if part is None or part is Ellipsis else part.ndim if _is_mask(part) else 1


def _check_bounds(part: Any, axis: int, length: int) -> None:
    if isinstance(part, jax.core.Tracer):
        return
    values = np.asarray(part)
    for extreme in (values.min(), values.max()) if values.size else ():
        if not -length <= int(extreme) < length:
            raise IndexError(f"index {extreme} is out of bounds for axis {axis} of length {length}")


@dataclasses.dataclass(frozen=True, eq=False)
class Updates:
    """What `x.at` and `x.at[index]` give."""

    array: FieldArray
    index: tuple[Any, ...] = ()

    def __getitem__(self, index: Any) -> Updates:
        return Updates(self.array, checked_index(index, self.array.shape))

    def get(self) -> FieldArray:
        """The elements at the index."""
        return self.array[self.index]

    def set(self, values: Any) -> FieldArray:
        """A copy with `values` at the index. Where an index repeats, the last value wins."""
        return self._write(self._resolve_repeats(values, indexing.last_at_each_index))

    def add(self, values: Any) -> FieldArray:
        """A copy with `values` added at the index, once for each time that it occurs."""
        totals = self._resolve_repeats(values, indexing.total_at_each_index)
        return self._write(self._elements[self.index] + totals)

    @property
    def _elements(self) -> Elements:
        return Elements(self.array.field, self.array.planes)

    def _resolve_repeats(self, values: Any, resolve: Callable[..., Elements]) -> Elements:
        x, values = field_operands(self.array, values)
        if values.field.degree > x.field.degree:
            raise TypeError(
                f"cannot store {values.field} elements in a {x.field} array. "
                f"Convert the array first with astype({values.field})."
            )
        shape = jax.eval_shape(lambda plane: plane[self.index], x.planes[0]).shape
        spread = Elements(values.field, values.planes).astype(x.field).broadcast_to(shape)
        may_repeat = any(getattr(part, "ndim", 0) and not _is_mask(part) for part in self.index)
        if not may_repeat or spread.size < 2:
            return spread
        count("the number of updates", spread.size, 2**31 - 1)
        return resolve(self._elements, self.index, spread)

    def _write(self, values: Elements) -> FieldArray:
        planes = indexing.set_distinct(self._elements, self.index, values).planes
        return type(self.array)(self.array.field, planes)
