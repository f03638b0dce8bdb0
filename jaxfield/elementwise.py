"""Operations on corresponding elements. Operands broadcast."""

from __future__ import annotations

import operator
from typing import Any

import jax
import numpy as np

from jaxfield._dispatch import Operation
from jaxfield._integers import integer, integer_array
from jaxfield._operands import field_operands
from jaxfield.array import FieldArray
from jaxfield.reference import elementwise as reference

_LARGEST_UNROLLED_EXPONENT = 16

_add = Operation(operator.add)
_subtract = Operation(operator.sub)
_multiply = Operation(operator.mul)
_negative = Operation(operator.neg)
_inverse = Operation(reference.inverse)
_small_power = Operation(reference.small_power)
_power = Operation(reference.power)
_equal = Operation(reference.equal)
_less = Operation(reference.less)


def add(x: Any, y: Any) -> FieldArray:
    """x + y."""
    return _add(*field_operands(x, y))


def subtract(x: Any, y: Any) -> FieldArray:
    """x - y."""
    return _subtract(*field_operands(x, y))


def multiply(x: Any, y: Any) -> FieldArray:
    """x * y."""
    return _multiply(*field_operands(x, y))


def negative(x: FieldArray) -> FieldArray:
    """-x."""
    return _negative(*field_operands(x))


def inverse(x: FieldArray) -> FieldArray:
    """1 / x, and 0 where x is 0."""
    return _inverse(*field_operands(x))


def divide(x: Any, y: Any) -> FieldArray:
    """x * inverse(y)."""
    x, y = field_operands(x, y)
    return x * inverse(y)


def power(x: FieldArray, exponent: int) -> FieldArray:
    """x^exponent for an integer of any sign and size. 0^0 is 1."""
    [x] = field_operands(x)
    exponent = integer("the exponent", exponent)
    if exponent < 0:
        x, exponent = inverse(x), -exponent
    if exponent <= _LARGEST_UNROLLED_EXPONENT:
        return _small_power(x, exponent=exponent)
    return _power(x, reference.limbs_of((exponent - 1) % (x.field.order - 1) + 1))


def equal(x: Any, y: Any) -> jax.Array:
    """x == y."""
    return _equal(*field_operands(x, y))


def not_equal(x: Any, y: Any) -> jax.Array:
    """x != y."""
    return ~equal(x, y)


def less(x: Any, y: Any) -> jax.Array:
    """x < y, by the canonical integers of a prime field."""
    operands = field_operands(x, y)
    for given, operand in zip((x, y), operands, strict=True):
        field = operand.field
        if field.degree > 1:
            raise TypeError(f"{field} has no order; only the elements of a prime field compare")
        if isinstance(given, int | np.ndarray | np.generic):
            values = integer_array(given)
            if ((values < 0) | (values >= field.modulus)).any():
                raise ValueError(f"an integer compared with {field} must be in [0, p), got {given}")
    return _less(*operands)


def greater(x: Any, y: Any) -> jax.Array:
    """x > y."""
    return less(y, x)


def less_equal(x: Any, y: Any) -> jax.Array:
    """x <= y."""
    return ~less(y, x)


def greater_equal(x: Any, y: Any) -> jax.Array:
    """x >= y."""
    return ~less(x, y)
