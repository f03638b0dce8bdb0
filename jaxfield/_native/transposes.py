"""The kernel swaps two neighbouring groups of axes; the axes behind them move as one element."""

from __future__ import annotations

import math

import numpy as np

from jaxfield._native.call import call
from jaxfield._native.sharding import Split
from jaxfield._planes import Shape
from jaxfield.reference.elements import Elements
from jaxfield.reference.transposes import T


def as_swap(shape: Shape, axes: tuple[int, ...]) -> tuple[Shape, int, int, int] | None:
    """The (batch shape, rows, columns, width) of the one swap that `axes` amounts to, if any."""
    moved = [i for i, axis in enumerate(axes) if axis != i]
    if not moved:
        return shape[:-1], 1, 1, math.prod(shape[-1:])
    start, stop = moved[0], moved[-1] + 1
    middle = axes[start]
    if axes[start:stop] != (*range(middle, stop), *range(start, middle)):
        return None
    groups = shape[start:middle], shape[middle:stop], shape[stop:]
    rows, columns, width = map(math.prod, groups)
    return shape[:start], rows, columns, width


def moves_as_words(dtype: np.dtype, width: int) -> bool:
    """XLA packs the types narrower than a byte, and a PRNG key is no buffer of its own."""
    return isinstance(dtype, np.dtype) and dtype.kind in "iubfc" and dtype.itemsize * width % 4 == 0


def transpose(x: T, *, axes: tuple[int, ...]) -> T:
    swap = as_swap(x.shape, axes)
    assert swap is not None
    batch, rows, columns, width = swap
    kind = x.field if isinstance(x, Elements) else x.dtype
    splits = [Split([0], [1]), Split([1], [0]), Split([2], [2])]
    matrices = x.reshape(*batch, rows, columns, width)
    [result] = call("transpose", [(matrices, 3)], [(kind, (columns, rows, width))], splits)
    return result.reshape(tuple(x.shape[axis] for axis in axes))
