"""Functions that rearrange elements. They mean what NumPy's do; integers join the arrays' field."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from jaxfield._integers import as_shape, plain_array
from jaxfield._operands import field_operands
from jaxfield._parameters import common_field
from jaxfield._tracing import traceable
from jaxfield.array import FieldArray


def _by_plane(rearrange: Callable[..., jax.Array], *values: Any) -> FieldArray:
    arrays = field_operands(*values)
    field = common_field(*(x.field for x in arrays))
    first, *others = (x.astype(field) for x in arrays)
    return first._map(rearrange, *others)


@traceable(np.stack, moves=True)
def stack(arrays: Sequence[Any], axis: int = 0) -> FieldArray:
    """Joins arrays of one shape along a new axis.

    >>> jf.stack([jf.KoalaBear([1, 2]), jf.KoalaBear([3, 4])], axis=1).tolist()
    [[1, 3], [2, 4]]
    """
    return _by_plane(lambda *planes: jnp.stack(planes, axis), *arrays)


@traceable(np.concatenate, moves=True)
def concatenate(arrays: Sequence[Any], axis: int | None = 0) -> FieldArray:
    """Joins arrays along an axis that they have.

    >>> jf.concatenate([jf.KoalaBear([1, 2]), [3]])
    KoalaBear([1, 2, 3])
    """
    return _by_plane(lambda *planes: jnp.concatenate(planes, axis), *arrays)


def pad(
    x: FieldArray, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0
) -> FieldArray:
    """Pads with one constant, or with copies: "edge", "wrap", "reflect" or "symmetric".

    >>> jf.pad(jf.KoalaBear([1, 2]), (0, 2), constant_values=7)
    KoalaBear([1, 2, 7, 7])
    """
    if mode in ("edge", "wrap", "reflect", "symmetric"):
        return _by_plane(lambda plane: jnp.pad(plane, pad_width, mode), x)
    if mode != "constant":
        raise ValueError(f"mode must be constant, edge, wrap, reflect or symmetric, got {mode!r}")
    return _by_plane(
        lambda plane, fill: jnp.pad(plane, pad_width, constant_values=fill), x, constant_values
    )


@traceable(np.roll, moves=True)
def roll(x: FieldArray, shift: Any, axis: int | Sequence[int] | None = None) -> FieldArray:
    """Rotates along axes: out[i] = x[(i - shift) mod n].

    >>> jf.roll(jf.KoalaBear([1, 2, 3]), -1)
    KoalaBear([2, 3, 1])
    """
    return _by_plane(lambda plane: jnp.roll(plane, shift, axis), x)


@traceable(np.flip, moves=True)
def flip(x: FieldArray, axis: int | Sequence[int] | None = None) -> FieldArray:
    """Reverses along axes: out[i] = x[n - 1 - i].

    >>> jf.flip(jf.KoalaBear([1, 2, 3]))
    KoalaBear([3, 2, 1])
    """
    return _by_plane(lambda plane: jnp.flip(plane, axis), x)


def where(condition: Any, x: Any, y: Any) -> FieldArray:
    """x where `condition` holds, and y elsewhere.

    >>> jf.where([True, False], jf.KoalaBear([1, 2]), 9)
    KoalaBear([1, 9])
    """
    if isinstance(condition, FieldArray):
        condition = condition != 0
    mask = (
        condition if isinstance(condition, jax.Array) else plain_array(np.asarray(condition, bool))
    )
    return _by_plane(lambda a, b: jnp.where(mask, a, b), x, y)


def take(x: FieldArray, indices: Any, axis: int | None = None) -> FieldArray:
    """The elements at `indices` along an axis, or of the flattened array.

    >>> jf.take(jf.KoalaBear([5, 6, 7]), [2, 0])
    KoalaBear([7, 5])
    """
    [x] = field_operands(x)
    if isinstance(indices, slice) or getattr(indices, "dtype", None) == np.bool_:
        raise TypeError("indices must be integers; use x[...] for a slice or a mask")
    if axis is None:
        return x.ravel()[indices,]
    return x[(slice(None),) * normalize_axis_index(axis, x.ndim) + (indices,)]


def broadcast_to(x: FieldArray, shape: Any) -> FieldArray:
    """Repeats x to fill `shape`.

    >>> jf.broadcast_to(jf.KoalaBear(4), (3,))
    KoalaBear([4, 4, 4])
    """
    return _by_plane(lambda plane: jnp.broadcast_to(plane, as_shape(shape)), x)
