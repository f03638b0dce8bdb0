"""Fits reductions over any axis to kernels that run along rows or down columns."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np
from jax import lax

from jaxfield.arrays.elementwise.kernels import to_powers
from jaxfield.arrays.reductions import reference
from jaxfield.fields.description import common_field
from jaxfield.fields.elements import Elements
from jaxfield.runtime.call import call
from jaxfield.runtime.operation import kernel_of
from jaxfield.runtime.sharding import MeshAxes, Split, gather

_LONGEST_SHORT_POWERS = 4096


def _kept_places(_: int, rank: int, *, axes: tuple[int, ...]) -> list[int | None]:
    """Counted from the result's end, as the operands of a dot product broadcast."""
    kept = [axis for axis in range(rank) if axis not in axes]
    return [kept.index(axis) - len(kept) if axis in kept else None for axis in range(rank)]


def _dot_places(operand: int, rank: int, *, axes: tuple[int, int]) -> list[int | None]:
    return _kept_places(operand, rank, axes=(axes[operand],))


def sum_over_shards(x: Elements, mesh_axes: MeshAxes) -> Elements:
    return sum.kernel(gather(x, mesh_axes), axes=(0,))


def _summed(kernel: Callable[..., Elements], terms: Sequence[Elements]) -> Split:
    return Split(
        [0] * len(terms), [None], lambda axes, *shards: [sum_over_shards(kernel(*shards), axes)]
    )


def dot_rows(*terms: Elements) -> Elements:
    """The sum of one array, or of the product of two. The end of a longer second one is unused."""
    field = common_field(*(x.field for x in terms))
    splits = [_summed(dot_rows, terms)] if terms[0].shape[-1] == terms[-1].shape[-1] else []
    return call("dot_rows", [(x, 1) for x in terms], [(field, ())], splits)[0]


def _dot_columns(*terms: Elements) -> Elements:
    field = common_field(*(x.field for x in terms))
    splits = [
        _summed(_dot_columns, terms),
        Split([1, 1 if terms[-1].shape[-1] > 1 else None][: len(terms)], [0]),
    ]
    return call("dot_columns", [(x, 2) for x in terms], [(field, terms[0].shape[-1:])], splits)[0]


def _reduce(kernel: Callable[[Elements], Elements], x: Elements, axes: tuple[int, ...]) -> Elements:
    """`axes` is sorted. Each run of neighbouring axes is one call on [..., depth, width]."""
    if not axes:
        return x
    run = 1
    while run < len(axes) and axes[-run - 1] == axes[-1] - run:
        run += 1
    start, stop = axes[-run], axes[-1] + 1
    before, after = x.shape[:start], x.shape[stop:]
    total = kernel(x.reshape(*before, math.prod(x.shape[start:stop]), math.prod(after)))
    return _reduce(kernel, total.reshape(before + after), axes[:-run])


# On a GPU, XLA's sum runs at memory speed and fuses with whatever makes its input.
@kernel_of(reference.sum, faster_on=lambda *_, **__: ["cpu"], places=_kept_places)
def sum(x: Elements, *, axes: tuple[int, ...]) -> Elements:
    return _reduce(lambda x: dot_rows(x[..., 0]) if x.shape[-1] == 1 else _dot_columns(x), x, axes)


@kernel_of(reference.prod, places=_kept_places)
def prod(x: Elements, *, axes: tuple[int, ...]) -> Elements:
    return _reduce(lambda x: call("prod", [(x, 2)], [(x.field, x.shape[-1:])])[0], x, axes)


@kernel_of(reference.powers)
def powers(x: Elements, *, count: int) -> Elements:
    if count <= _LONGEST_SHORT_POWERS:  # the two tables would cost more than they save
        return call("short_powers", [(x, 0)], [(x.field, (count,))])[0]
    bits = (count - 1).bit_length()
    low_bits = (bits + 1) // 2
    low = to_powers(x, lax.iota(np.uint32, 1 << low_bits), low_bits)
    high = to_powers(x, lax.iota(np.uint32, -(-count >> low_bits)) << low_bits, bits)
    return call("outer", [(high, 1), (low, 1)], [(x.field, (count,))])[0]


@kernel_of(reference.vecdot, places=_dot_places)
def vecdot(x: Elements, y: Elements, *, axes: tuple[int, int] = (-1, -1)) -> Elements:
    """Leaves the larger operand where it is, if the other one can be laid out to match."""
    if y.size > x.size:
        return vecdot.kernel(y, x, axes=(axes[1], axes[0]))
    axis = axes[0] % x.ndim
    before, depth, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    width = math.prod(after)
    y_rest = y.moveaxis(axes[1], -1).shape[:-1]
    y_rest = (1,) * (len(after) - len(y_rest)) + y_rest
    split = len(y_rest) - len(after)
    y_before, y_after = y_rest[:split], y_rest[split:]
    if width == 1 or (y_after != after and math.prod(y_after) != 1):
        return dot_rows(x.moveaxis(axis, -1), y.moveaxis(axes[1], -1))
    y = y.moveaxis(axes[1], 0).reshape(depth, *y_before, math.prod(y_after)).moveaxis(0, -2)
    total = _dot_columns(x.reshape(*before, depth, width), y)
    return total.reshape(np.broadcast_shapes(before, y_before) + after)
