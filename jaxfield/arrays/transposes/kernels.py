"""The kernel swaps two neighbouring groups of axes; the axes behind them move as one element."""

from __future__ import annotations

import math

import jax
import numpy as np

from jaxfield.arrays.transposes import reference
from jaxfield.fields.elements import Elements
from jaxfield.fields.planes import Shape
from jaxfield.runtime import modules
from jaxfield.runtime.call import call
from jaxfield.runtime.operation import kernel_of
from jaxfield.runtime.sharding import Split

_FEWEST_ENTRIES = 128  # of one matrix


def _as_swap(shape: Shape, axes: tuple[int, ...]) -> tuple[Shape, int, int, int] | None:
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


def _places(_: int, rank: int, *, axes: tuple[int, ...]) -> list[int]:
    return [axes.index(axis) for axis in range(rank)]


def _fits(x: Elements | jax.Array, *, axes: tuple[int, ...]) -> bool:
    """XLA packs the types narrower than a byte, and a PRNG key is no buffer of its own."""
    swap, dtype = _as_swap(x.shape, axes), jax.tree.leaves(x)[0].dtype
    is_plain = isinstance(dtype, np.dtype) and dtype.kind in "iubfc"
    is_plain &= len(jax.tree.leaves(x)) <= modules.limit("max_planes")
    return swap is not None and is_plain and dtype.itemsize * swap[3] % 4 == 0


def _is_faster_on(x: Elements | jax.Array, *, axes: tuple[int, ...]) -> list[str]:
    """If only axes of length 1 move, XLA copies nothing. A small matrix leaves a tile idle."""
    long_axes, swap = [axis for axis in axes if x.shape[axis] > 1], _as_swap(x.shape, axes)
    is_small = swap is None or math.prod(swap[1:]) < _FEWEST_ENTRIES
    return [] if is_small or long_axes == sorted(long_axes) else ["cpu", "cuda"]


@kernel_of(reference.transpose, fits=_fits, faster_on=_is_faster_on, any_field=True, places=_places)
def transpose(x: Elements | jax.Array, *, axes: tuple[int, ...]) -> Elements | jax.Array:
    swap = _as_swap(x.shape, axes)
    assert swap is not None
    batch, rows, columns, width = swap
    kind = x.field if isinstance(x, Elements) else x.dtype
    splits = [Split([0], [1]), Split([1], [0]), Split([2], [2])]
    matrices = x.reshape(*batch, rows, columns, width)
    [result] = call("transpose", [(matrices, 3)], [(kind, (columns, rows, width))], splits)
    return result.reshape(tuple(x.shape[axis] for axis in axes))
