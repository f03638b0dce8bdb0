"""Checks of the numbers that decide shapes."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

import jax
import numpy as np

from jaxfield.fields.planes import Shape

type ShapeLike = SupportsIndex | Sequence[SupportsIndex]

MAX_ELEMENTS = 2**40


def integer(name: str, value: SupportsIndex) -> int:
    """A number that decides a shape, and so cannot be traced."""
    try:
        return operator.index(value)
    except TypeError:
        kind = "a traced value" if isinstance(value, jax.core.Tracer) else repr(value)
        raise TypeError(f"{name} must be a Python integer, got {kind}") from None


def count(name: str, value: SupportsIndex, limit: int = MAX_ELEMENTS) -> int:
    number = integer(name, value)
    if not 0 <= number <= limit:
        raise ValueError(f"{name} must be between 0 and {limit}, got {number}")
    return number


def exact_log2(name: str, length: int, most: int) -> int:
    if length < 1 or length & (length - 1) or length > 1 << most:
        raise ValueError(f"{name} must be a power of two, up to 2^{most}, got {length}")
    return length.bit_length() - 1


def as_shape(shape: Any) -> Shape:
    is_sequence = isinstance(shape, tuple | list) or (type(shape) is not int and np.ndim(shape))
    lengths = shape if is_sequence else (shape,)
    result = tuple(count("an axis length", length) for length in lengths)
    count("the number of elements", math.prod(filter(None, result)))
    return result


def require_within_limit(results: object) -> None:
    """While tracing. XLA may abort the process on an array whose size overflows."""
    for x in jax.tree.leaves(results):
        as_shape(x.shape)
