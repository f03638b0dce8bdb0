"""Running sums and products."""

from __future__ import annotations

from numpy.lib.array_utils import normalize_axis_index

from jaxfield.arrays.array import FieldArray
from jaxfield.arrays.operands import field_operands
from jaxfield.arrays.scans import kernels
from jaxfield.runtime.operation import Implementation


def _checked_scan(
    x: FieldArray, axis: int, implementation: Implementation, **flags: bool
) -> FieldArray:
    [x] = field_operands(x)
    flags = {name: bool(flag) for name, flag in flags.items()}
    return kernels.scan(
        x, axis=normalize_axis_index(axis, x.ndim), implementation=implementation, **flags
    )


def cumsum(
    x: FieldArray,
    axis: int = -1,
    exclusive: bool = False,
    reverse: bool = False,
    *,
    implementation: Implementation = None,
) -> FieldArray:
    """out[i] = x[0] + ... + x[i]. `exclusive` leaves x[i] out, and `reverse` starts at the end.

    >>> jf.cumsum(jf.KoalaBear([1, 2, 3]), exclusive=True)
    KoalaBear([0, 1, 3])
    """
    return _checked_scan(
        x, axis, implementation, product=False, exclusive=exclusive, reverse=reverse
    )


def cumprod(
    x: FieldArray,
    axis: int = -1,
    exclusive: bool = False,
    reverse: bool = False,
    *,
    implementation: Implementation = None,
) -> FieldArray:
    """out[i] = x[0] * ... * x[i], with the options of `cumsum`.

    >>> jf.cumprod(jf.KoalaBear([1, 2, 3]), reverse=True)
    KoalaBear([6, 6, 3])
    """
    return _checked_scan(
        x, axis, implementation, product=True, exclusive=exclusive, reverse=reverse
    )
