"""Functions that rearrange elements. They mean what NumPy's do; integers join the arrays' field."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.field import Field
from jaxfield.arrays.integers import (
    Integers,
    holds_jax_arrays,
    host_array,
    index_array,
    integer_array,
    narrowed,
    plain_array,
)
from jaxfield.arrays.operands import field_operands, stack_if_elements, stacked
from jaxfield.arrays.overrides import overridable
from jaxfield.fields.description import common_field
from jaxfield.runtime.sizes import ShapeLike, as_shape, count, require_within_limit

type _Copying = Literal["edge", "wrap", "reflect", "symmetric"]


def _frozen(option: Any) -> Any:
    if isinstance(option, np.ndarray | jax.Array):
        option = option.tolist()
    return tuple(map(_frozen, option)) if isinstance(option, list | tuple | range) else option


@functools.partial(jax.jit, static_argnums=(0, 1), inline=True)
def _compiled(
    rearrange: Callable[..., jax.Array], options: tuple, arrays: list[FieldArray], plain: tuple
) -> FieldArray:
    field = common_field(*(x.field for x in arrays))
    first, *others = (x.astype(field) for x in arrays)
    with jax.numpy_rank_promotion("allow"):
        result = first._map(lambda *planes: rearrange(*plain, *planes, *options), *others)
    require_within_limit(result)
    return result


def _by_plane(
    rearrange: Callable[..., jax.Array], values: Sequence[Values], *options: Any, plain: tuple = ()
) -> FieldArray:
    """rearrange(*plain, one plane of each value, *options), for all planes in one program."""
    return _compiled(rearrange, _frozen(options), field_operands(*values), plain)


def _concatenated(*arguments: Any) -> jax.Array:
    *planes, axis = arguments
    return jnp.concatenate(planes, axis)


def _pad_with(plane: jax.Array, fill: jax.Array, widths: Sequence[tuple[int, int]]) -> jax.Array:
    return jnp.pad(plane, widths, constant_values=fill)


def _pad_with_copies(
    plane: jax.Array, widths: Sequence[tuple[int, int]], mode: _Copying
) -> jax.Array:
    """`jnp.pad` makes one operation of each repeat, so a long padding tiles one period instead."""
    if mode == "edge" or all(max(pair) < n for pair, n in zip(widths, plane.shape, strict=True)):
        return jnp.pad(plane, widths, mode)
    for axis, ((before, after), n) in enumerate(zip(widths, plane.shape, strict=True)):
        period = np.pad(
            np.arange(n), (0, {"wrap": 0, "symmetric": n}.get(mode, max(n - 2, 0))), mode
        )
        if before + after and not n:
            raise ValueError(f"axis {axis} is empty, so there is nothing to {mode}")
        if before + after:
            start, length = -before % period.size, before + n + after
            repeats = [1] * plane.ndim
            repeats[axis] = -(-(start + length) // period.size)
            tiled = jnp.tile(jnp.take(plane, period, axis), repeats)
            plane = jax.lax.slice_in_dim(tiled, start, start + length, axis=axis)
    return plane


def _roll_by(shift: jax.Array, plane: jax.Array, axis: int | Sequence[int] | None) -> jax.Array:
    return jnp.roll(plane, shift, axis)


@overridable(1)
def stack(arrays: Sequence[Values], axis: int = 0) -> FieldArray:
    """Joins arrays of one shape along a new axis.

    >>> jf.stack([jf.KoalaBear([1, 2]), jf.KoalaBear([3, 4])], axis=1).tolist()
    [[1, 3], [2, 4]]
    """
    return stacked(field_operands(*arrays), axis)


@overridable(1)
def concatenate(arrays: Sequence[Values], axis: int | None = 0) -> FieldArray:
    """Joins arrays along an axis that they have.

    >>> jf.concatenate([jf.KoalaBear([1, 2]), [3]])
    KoalaBear([1, 2, 3])
    """
    return _by_plane(_concatenated, arrays, axis)


def pad(
    x: FieldArray, pad_width: Integers, mode: str = "constant", *, constant_values: Values = 0
) -> FieldArray:
    """Pads with one constant, or with copies: "edge", "wrap", "reflect" or "symmetric".

    >>> jf.pad(jf.KoalaBear([1, 2]), (0, 2), constant_values=7)
    KoalaBear([1, 2, 7, 7])
    """
    [x] = field_operands(x)
    widths = np.broadcast_to(integer_array(pad_width), (x.ndim, 2)).tolist()
    as_shape(
        [
            n + sum(count("a pad width", w) for w in pair)
            for n, pair in zip(x.shape, widths, strict=True)
        ]
    )
    if mode in ("edge", "wrap", "reflect", "symmetric"):
        return _by_plane(_pad_with_copies, [x], widths, mode)
    if mode != "constant":
        raise ValueError(f"mode must be constant, edge, wrap, reflect or symmetric, got {mode!r}")
    return _by_plane(_pad_with, [x, constant_values], widths)


@overridable(1)
def roll(x: FieldArray, shift: Values, axis: int | Sequence[int] | None = None) -> FieldArray:
    """Rotates along axes: out[i] = x[(i - shift) mod n].

    >>> jf.roll(jf.KoalaBear([1, 2, 3]), -1)
    KoalaBear([2, 3, 1])
    """
    [x] = field_operands(x)
    lengths = np.maximum(np.array(x.size if axis is None else np.take(x.shape, axis), object), 1)
    steps = integer_array(jnp.asarray(shift) if holds_jax_arrays(shift) else shift)
    if not isinstance(steps, jax.Array):  # JAX would cut a long shift to 32 bits
        return _by_plane(jnp.roll, [x], np.asarray(steps.astype(object) % lengths), axis)
    steps = steps.astype(np.int32) if steps.dtype.itemsize < 4 else steps
    steps = (steps % narrowed(np.asarray(lengths), steps.dtype)).astype(int)
    return _by_plane(_roll_by, [x], axis, plain=(steps,))


@overridable(1)
def flip(x: FieldArray, axis: int | Sequence[int] | None = None) -> FieldArray:
    """Reverses along axes: out[i] = x[n - 1 - i].

    >>> jf.flip(jf.KoalaBear([1, 2, 3]))
    KoalaBear([3, 2, 1])
    """
    return _by_plane(jnp.flip, [x], axis)


def split_coefficients(x: FieldArray) -> FieldArray:
    """`[width, n]` as prime-field columns, with each column's coefficients side by side."""
    if x.field.degree == 1:
        return x
    words, (width, n) = x.field.coefficient_words, x.shape
    parts = [
        FieldArray(x.field.base, x.planes[k : k + words]) for k in range(0, x.field.words, words)
    ]
    return stack(parts, 1).reshape(width * x.field.degree, n)


def join_coefficients(x: FieldArray, field: Field) -> FieldArray:
    """The inverse of `split_coefficients`."""
    parts = (x[k :: field.degree] for k in range(field.degree))
    return FieldArray(field, tuple(plane for part in parts for plane in part.planes))


@overridable(3)
def where(condition: Values, x: Values, y: Values) -> FieldArray:
    """x where `condition` holds, and y elsewhere.

    >>> jf.where([True, False], jf.KoalaBear([1, 2]), 9)
    KoalaBear([1, 9])
    """
    if isinstance(condition := stack_if_elements(condition), FieldArray):
        condition = condition != 0
    mask = (
        condition
        if isinstance(condition, jax.Array)
        else plain_array(host_array(condition).astype(bool))
    )
    return _by_plane(jnp.where, [x, y], plain=(mask,))


@overridable(1)
def take(x: FieldArray, indices: Integers, axis: int | None = None) -> FieldArray:
    """The elements at `indices` along an axis, or of the flattened array.

    >>> jf.take(jf.KoalaBear([5, 6, 7]), [2, 0])
    KoalaBear([7, 5])
    """
    [x] = field_operands(x)
    if isinstance(indices, slice):
        raise TypeError("indices must be integers; use x[...] for a slice")
    indices = indices if type(indices) is int else index_array(indices)
    if axis is None:
        return x.ravel()[indices,]
    return x[(slice(None),) * normalize_axis_index(axis, x.ndim) + (indices,)]


@overridable(1)
def broadcast_to(x: FieldArray, shape: ShapeLike) -> FieldArray:
    """Repeats x to fill `shape`.

    >>> jf.broadcast_to(jf.KoalaBear(4), (3,))
    KoalaBear([4, 4, 4])
    """
    return _by_plane(jnp.broadcast_to, [x], as_shape(shape))
