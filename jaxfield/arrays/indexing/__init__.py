"""Indexing of field arrays: JAX's rules, except that a concrete index is checked."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.indexing import reference
from jaxfield.arrays.integers import (
    holds_jax_arrays,
    integer_array,
    one_outside,
    plain_array,
)
from jaxfield.arrays.operands import field_operands
from jaxfield.fields.elements import Elements, Subscript
from jaxfield.fields.planes import Shape
from jaxfield.runtime.operation import Operation
from jaxfield.runtime.sizes import count, integer


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Index:
    """A checked index that can pass through `jit`. Each part is a kind and what is static of it.

    Of an operand, that is whether it may repeat, or None for one position inside the array.
    """

    operands: tuple[Any, ...] = ()
    parts: tuple[tuple[str, Any], ...] = dataclasses.field(default=(), metadata={"static": True})

    @property
    def may_repeat(self) -> bool:
        return ("operand", True) in self.parts

    @property
    def is_box(self) -> bool:
        """Whether it picks one block of neighbours, which is known to lie inside the array."""
        return all(
            kind == "window"
            or (kind, value) == ("operand", None)
            or (kind == "slice" and value[2] in (None, 1))
            or (kind == "static" and not isinstance(value, bool))
            for kind, value in self.parts
        )

    def resolve(self) -> tuple[Any, ...]:
        operands = iter(self.operands)
        kinds: dict[str, Callable[[Any], Any]] = {
            "static": lambda part: part,
            "slice": lambda bounds: slice(*bounds),
            "window": lambda size: jax.ds(next(operands), size),
            "operand": lambda _: next(operands),
        }
        return tuple(kinds[kind](value) for kind, value in self.parts)


_WHOLE = Index()


def checked_index(index: Subscript, x: FieldArray) -> Index:
    parts = [_as_part(part) for part in (index if isinstance(index, tuple) else (index,))]
    spans, shape, plane = [_axes_taken(part) for part in parts], x.shape, x.planes[0]
    if sum(spans) > len(shape):
        raise IndexError(f"too many indices: {sum(spans)} for an array of shape {shape}")
    # In an eager loop, positions are operands: each new one would compile another program.
    is_eager = not isinstance(plane, jax.core.Tracer) and _is_on_one_device(plane)
    axis, operands, described = 0, [], []
    for part, span in zip(parts, spans, strict=True):
        lengths = shape[axis : axis + span]
        for kind, static, *operand in _describe(part, axis, lengths, is_eager and x.size < 2**31):
            described.append((kind, static))
            operands += operand
        axis += len(shape) - sum(spans) if part is Ellipsis else span
    return Index(tuple(operands), tuple(described))


def _describe(part: Any, axis: int, lengths: Shape, is_eager: bool) -> list[tuple[Any, ...]]:
    """For each of the parts that this one becomes: its kind, its static value, and any operand."""
    if isinstance(part, slice):
        bounds = [
            None if b is None else integer("a slice bound", b)
            for b in (part.start, part.stop, part.step)
        ]
        taken = range(*slice(*bounds).indices(lengths[0]))
        if is_eager and taken.step == 1 and 0 < len(taken) < lengths[0]:
            return [("window", len(taken), taken.start)]
        return [("slice", tuple(bounds))]
    if part is None or part is Ellipsis:
        return [("static", part)]
    if _is_mask(part):
        if isinstance(part, jax.core.Tracer):
            raise TypeError("a mask cannot be traced, as it decides a shape. Use jf.where.")
        if part.shape != lengths:
            raise IndexError(f"a mask of shape {part.shape} does not match the axes {lengths}")
        if not part.ndim:
            return [("static", bool(part))]
        return [("operand", False, plain_array(places)) for places in np.nonzero(np.asarray(part))]
    if (index := one_outside(part, -lengths[0], lengths[0])) is not None:
        raise IndexError(f"index {index} is out of bounds for axis {axis} of length {lengths[0]}")
    if type(part) is int:
        return [("operand", None, part) if is_eager else ("static", part)]
    return [("operand", part.ndim > 0, plain_array(part))]


def _is_on_one_device(plane: Any) -> bool:
    return isinstance(plane, np.ndarray) or len(plane.sharding.device_set) == 1


def _as_part(part: Any) -> Any:
    if part is None or part is Ellipsis or isinstance(part, slice) or type(part) is int:
        return part
    return integer_array(jnp.asarray(part) if holds_jax_arrays(part) else part)


def _is_mask(part: object) -> bool:
    return getattr(part, "dtype", None) == np.bool_


def _axes_taken(part: Any) -> int:
    return 0 if part is None or part is Ellipsis else part.ndim if _is_mask(part) else 1


@functools.partial(jax.jit, inline=True)
def read(x: FieldArray, index: Index) -> FieldArray:
    parts = index.resolve()
    return x._map(lambda plane: plane[parts])


@Operation
def _updated(x: Elements, index: Index, given: Elements, *, adds: bool) -> Elements:
    parts = index.resolve()
    shape = jax.eval_shape(lambda plane: plane[parts], x.planes[0]).shape
    values = given.astype(x.field).broadcast_to(shape)
    if index.may_repeat and values.size > 1:
        count("the number of updates", values.size, 2**31 - 1)
        resolve = reference.total_at_each_index if adds else reference.last_at_each_index
        values = resolve(x, parts, values)
    put = reference.set_box if index.is_box and x.size < 2**31 else reference.set_distinct
    return put(x, parts, x[parts] + values if adds else values)


@dataclasses.dataclass(frozen=True, eq=False)
class Updates:
    """What `x.at` and `x.at[index]` give."""

    array: FieldArray
    index: Index = _WHOLE

    def __getitem__(self, index: Subscript) -> Updates:
        if self.index is not _WHOLE:
            raise TypeError("x.at takes one index. For x.at[i][j], write x.at[i, j].")
        return Updates(self.array, checked_index(index, self.array))

    def get(self) -> FieldArray:
        """The elements at the index."""
        return read(self.array, self.index)

    def set(self, values: Values) -> FieldArray:
        """A copy with `values` at the index. Where an index repeats, the last value wins."""
        return _updated(self.array, self.index, self._storable(values), adds=False)

    def add(self, values: Values) -> FieldArray:
        """A copy with `values` added at the index, once for each time that it occurs."""
        return _updated(self.array, self.index, self._storable(values), adds=True)

    def _storable(self, values: Values) -> FieldArray:
        x, values = field_operands(self.array, values)
        if values.field.degree > x.field.degree:
            raise TypeError(
                f"cannot store {values.field} elements in a {x.field} array. "
                f"Convert the array first with astype({values.field})."
            )
        return values
