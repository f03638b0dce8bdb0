"""Transposes of field arrays and plain arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.integers import plain_array
from jaxfield.arrays.operands import stack_if_elements
from jaxfield.arrays.overrides import overridable
from jaxfield.arrays.transposes import kernels
from jaxfield.runtime.operation import Implementation


@overridable(1)
def transpose(
    x: Values, axes: Sequence[int] | None = None, *, implementation: Implementation = None
) -> Any:
    """Permutes the axes, by default into reverse order.

    The kernel swaps two neighbouring axes or groups of axes, where what lies behind them is a whole
    number of 32-bit words. XLA does the other permutations, and by default small matrices.

    >>> jf.transpose(jf.KoalaBear([[1, 2, 3], [4, 5, 6]])).tolist()
    [[1, 4], [2, 5], [3, 6]]
    """
    x = _as_array(x)
    order = normalize_axis_tuple(range(x.ndim)[::-1] if axes is None else axes, x.ndim, "axes")
    if len(order) != x.ndim:
        raise ValueError(f"axes must name each of the {x.ndim} axes once, got {axes}")
    return kernels.transpose(x, axes=order, implementation=implementation)


@overridable(1)
def swapaxes(x: Values, axis1: int, axis2: int, *, implementation: Implementation = None) -> Any:
    """Exchanges two axes. A matrix of 8-word digests is transposed by `swapaxes(x, -3, -2)`.

    >>> jf.swapaxes(jf.KoalaBear.zeros((2, 3, 8)), -3, -2).shape
    (3, 2, 8)
    """
    x = _as_array(x)
    order = list(range(x.ndim))
    first, second = normalize_axis_index(axis1, x.ndim), normalize_axis_index(axis2, x.ndim)
    order[first], order[second] = second, first
    return kernels.transpose(x, axes=tuple(order), implementation=implementation)


def _as_array(x: Values) -> Any:
    x = stack_if_elements(x)
    return x if isinstance(x, FieldArray) else plain_array(x)
