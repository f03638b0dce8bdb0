"""Sums, products and dot products."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from jaxfield._dispatch import Implementation, Operation
from jaxfield._integers import count
from jaxfield._native import reductions as native
from jaxfield._operands import broadcastable, field_operands
from jaxfield._tracing import traceable
from jaxfield.array import FieldArray
from jaxfield.reference import reductions as reference
from jaxfield.reference.elements import Elements

Axes = int | Sequence[int] | None


def _kept_places(_: int, rank: int, *, axes: tuple[int, ...]) -> list[int | None]:
    """Counted from the result's end, as the operands of a dot product broadcast."""
    kept = [axis for axis in range(rank) if axis not in axes]
    return [kept.index(axis) - len(kept) if axis in kept else None for axis in range(rank)]


def _dot_places(operand: int, rank: int, *, axes: tuple[int, int]) -> list[int | None]:
    return _kept_places(operand, rank, axes=(axes[operand],))


# On a GPU, XLA's sum runs at memory speed and fuses with whatever makes its input.
_sum = Operation(reference.sum, native.sum, faster_on=lambda *_, **__: ["cpu"], places=_kept_places)
_prod = Operation(reference.prod, native.prod, places=_kept_places)
_vecdot = Operation(reference.vecdot, native.vecdot, places=_dot_places)
_powers = Operation(reference.powers, native.powers)


def _reduce(
    operation: Operation, x: Any, axis: Axes, keepdims: bool, implementation: Implementation
) -> FieldArray:
    [x] = field_operands(x)
    axes = tuple(range(x.ndim) if axis is None else sorted(normalize_axis_tuple(axis, x.ndim)))
    result = operation(x, axes=axes, implementation=implementation)
    if keepdims:
        return result.reshape([1 if i in axes else length for i, length in enumerate(x.shape)])
    return result


@traceable(np.sum, moves=True)
def sum(
    x: FieldArray,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    implementation: Implementation = None,
) -> FieldArray:
    """The sum over `axis`, by default over all axes.

    >>> jf.sum(jf.KoalaBear([[1, 2], [3, 4]]), axis=0)
    KoalaBear([4, 6])
    """
    return _reduce(_sum, x, axis, keepdims, implementation)


@traceable(np.prod, moves=True)
def prod(
    x: FieldArray,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    implementation: Implementation = None,
) -> FieldArray:
    """The product over `axis`, by default over all axes.

    >>> jf.prod(jf.KoalaBear([2, 3, 4]))
    KoalaBear(24)
    """
    return _reduce(_prod, x, axis, keepdims, implementation)


def _contract(
    x: FieldArray, y: FieldArray, axes: tuple[int, int], implementation: Implementation
) -> FieldArray:
    i, j = normalize_axis_index(axes[0], x.ndim), normalize_axis_index(axes[1], y.ndim)
    a, b = x.shape, y.shape
    if a[i] != b[j] or not broadcastable(a[:i] + a[i + 1 :], b[:j] + b[j + 1 :]):
        raise ValueError(
            f"cannot sum over axis {i} of shape {a} and axis {j} of shape {b}: those axes must be "
            "equally long, and the others must broadcast"
        )
    return _vecdot(x, y, axes=(i, j), implementation=implementation)


@traceable(
    lambda x, y, axis=-1: (np.moveaxis(x, axis, -1) * np.moveaxis(y, axis, -1)).sum(-1),
    2,
    moves=True,
)
def vecdot(x: Any, y: Any, axis: int = -1, *, implementation: Implementation = None) -> FieldArray:
    """The sum of x * y over `axis` of each operand. The other axes broadcast.

    >>> rows = jf.KoalaBear([[1, 2, 3], [4, 5, 6]])
    >>> jf.vecdot(rows, [1, 10], axis=0)
    KoalaBear([41, 52, 63])
    """
    x, y = field_operands(x, y)
    return _contract(x, y, (axis, axis), implementation)


@traceable(np.matmul, 2, moves=True)
def matmul(x: Any, y: Any, *, implementation: Implementation = None) -> FieldArray:
    """x @ y, with NumPy's rules for vectors and for stacks of matrices.

    >>> jf.KoalaBear([[1, 2], [3, 4]]) @ jf.KoalaBear([1, 1])
    KoalaBear([3, 7])
    """
    x, y = field_operands(x, y)
    inner = -1 if y.ndim == 1 else -2
    if not x.ndim or not y.ndim or x.shape[-1] != y.shape[inner]:
        raise ValueError(f"cannot multiply matrices of shapes {x.shape} and {y.shape}")
    if x.ndim > 1 and y.ndim > 1:
        x = x.reshape(*x.shape[:-1], 1, x.shape[-1])
        y = y.reshape(*y.shape[:-2], 1, *y.shape[-2:])
    return _contract(x, y, (-1, inner), implementation)


def powers(x: FieldArray, n: int, *, implementation: Implementation = None) -> FieldArray:
    """1, x, ..., x^(n - 1) on a new last axis.

    >>> jf.powers(jf.KoalaBear(3), 4)
    KoalaBear([ 1,  3,  9, 27])
    """
    return _powers(*field_operands(x), count=count("n", n, 2**32), implementation=implementation)


def psum(x: Any, axis_name: Any) -> Any:
    """The sum over a mapped axis of each field array in the pytree x.

    `lax.psum` would add the stored words as integers, which gives no field element.

    >>> jax.vmap(lambda x: jf.psum(x, "i"), axis_name="i")(jf.KoalaBear([-1, -1, 5]))
    KoalaBear([3, 3, 3])
    """

    def total(x: Any) -> Any:
        if not isinstance(x, FieldArray):
            return jax.lax.psum(x, axis_name)
        return FieldArray(x.field, reference.psum(Elements(x.field, x.planes), axis_name).planes)

    return jax.tree.map(total, x, is_leaf=lambda x: isinstance(x, FieldArray))
