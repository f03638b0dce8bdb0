"""Sums, products and dot products."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import jax
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.operands import broadcastable, field_operands
from jaxfield.arrays.overrides import overridable
from jaxfield.arrays.reductions import kernels, reference
from jaxfield.fields.elements import Elements
from jaxfield.runtime.operation import Implementation, Operation
from jaxfield.runtime.sizes import count

Axes = int | Sequence[int] | None


def _reduce(
    operation: Operation, x: Values, axis: Axes, keepdims: bool, implementation: Implementation
) -> FieldArray:
    [x] = field_operands(x)
    axes = tuple(range(x.ndim) if axis is None else sorted(normalize_axis_tuple(axis, x.ndim)))
    result = operation(x, axes=axes, implementation=implementation)
    if keepdims:
        return result.reshape([1 if i in axes else length for i, length in enumerate(x.shape)])
    return result


@overridable(1)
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
    return _reduce(kernels.sum, x, axis, keepdims, implementation)


@overridable(1)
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
    return _reduce(kernels.prod, x, axis, keepdims, implementation)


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
    return kernels.vecdot(x, y, axes=(i, j), implementation=implementation)


@overridable(2)
def vecdot(
    x: Values, y: Values, axis: int = -1, *, implementation: Implementation = None
) -> FieldArray:
    """The sum of x * y over `axis` of each operand. The other axes broadcast.

    >>> rows = jf.KoalaBear([[1, 2, 3], [4, 5, 6]])
    >>> jf.vecdot(rows, [1, 10], axis=0)
    KoalaBear([41, 52, 63])
    """
    x, y = field_operands(x, y)
    return _contract(x, y, (axis, axis), implementation)


@overridable(2)
def matmul(x: Values, y: Values, *, implementation: Implementation = None) -> FieldArray:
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


@overridable(1)
def powers(x: FieldArray, n: int, *, implementation: Implementation = None) -> FieldArray:
    """1, x, ..., x^(n - 1) on a new last axis.

    >>> jf.powers(jf.KoalaBear(3), 4)
    KoalaBear([ 1,  3,  9, 27])
    """
    return kernels.powers(
        *field_operands(x), count=count("n", n, 2**32), implementation=implementation
    )


def psum[Tree](x: Tree, axis_name: Hashable) -> Tree:
    """The sum over a mapped axis of each field array in the pytree x.

    `lax.psum` would add the stored words as integers, which gives no field element.

    >>> jax.vmap(lambda x: jf.psum(x, "i"), axis_name="i")(jf.KoalaBear([-1, -1, 5]))
    KoalaBear([3, 3, 3])
    """

    def total(x: Values) -> Any:
        if not isinstance(x, FieldArray):
            return jax.lax.psum(x, axis_name)
        return FieldArray(x.field, reference.psum(Elements(x.field, x.planes), axis_name).planes)

    return jax.tree.map(total, x, is_leaf=lambda x: isinstance(x, FieldArray))
