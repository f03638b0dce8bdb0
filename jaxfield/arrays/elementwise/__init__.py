"""Operations on corresponding elements.

Operands broadcast, and either may be a `View`. If one is a field array, integers join its field.
On plain arrays the functions match `jax.numpy`, and float32 has a kernel.
"""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield.arrays.array import FieldArray, Values, attached
from jaxfield.arrays.elementwise import kernels, reference
from jaxfield.arrays.elementwise.reference import Windows
from jaxfield.arrays.field import Field
from jaxfield.arrays.integers import integer_array, plain_array
from jaxfield.arrays.operands import (
    field_operands,
    kept_on_device,
    require_broadcast,
    require_ordered,
    stack_if_elements,
)
from jaxfield.arrays.overrides import overridable
from jaxfield.arrays.shapes import where
from jaxfield.arrays.views import View
from jaxfield.fields.conversions import to_limbs
from jaxfield.fields.description import common_field
from jaxfield.fields.elements import Elements
from jaxfield.runtime.operation import Implementation, Operation
from jaxfield.runtime.sizes import as_shape

__all__ = [
    "add",
    "divide",
    "equal",
    "greater",
    "greater_equal",
    "inverse",
    "less",
    "less_equal",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "not_equal",
    "power",
    "subtract",
]

type Operand = Values | View

_LARGEST_UNROLLED_EXPONENT = 16

_negative = Operation(Elements.__neg__)


def _unwrap(x: Operand, y: Operand) -> tuple[Any, Any, Windows]:
    if not isinstance(x, View) and not isinstance(y, View):
        return stack_if_elements(x), stack_if_elements(y), (None, None)
    (x, first), (y, second) = (
        (v.array, v.window) if isinstance(v, View) else (stack_if_elements(v), None) for v in (x, y)
    )
    return x, y, (first, second)


def _check_shapes(x: Operand, y: Operand, windows: Windows) -> None:
    a, b = (getattr(w or operand, "shape", ()) for w, operand in zip(windows, (x, y), strict=True))
    require_broadcast(a, b)


def at_once(name: str, x: FieldArray, y: FieldArray) -> FieldArray:
    return kernels.binary(x, y, name=name, windows=(None, None))


def _may_wait(name: str, x: FieldArray, y: FieldArray, implementation: Implementation) -> bool:
    """Whether the compiler may gather the operation with its neighbours."""
    return (
        (x._is_traced or y._is_traced)
        and name in ("add", "subtract", "multiply")
        and implementation is None
    )


def _binary(name: str, x: Operand, y: Operand, implementation: Implementation) -> Any:
    if (  # the usual eager call
        type(x) is type(y) is FieldArray
        and (x.field, x.shape) == (y.field, y.shape)
        and not (name in reference.ORDERED or x._is_traced or y._is_traced)
    ):
        return kernels.binary(x, y, name=name, windows=(None, None), implementation=implementation)
    x, y, windows = _unwrap(x, y)
    if isinstance(x, FieldArray) or isinstance(y, FieldArray):
        given, (x, y) = (x, y), field_operands(x, y)
        if name in reference.ORDERED:
            x, y = require_ordered(x, given[0]), require_ordered(y, given[1])
    else:
        x, y = (v if type(v) in (bool, int, float, complex) else plain_array(v) for v in (x, y))
        # XLA raises to an integer power by multiplying, which keeps the sign of huge odd powers.
        if name == "power" and type(y) is int and implementation != "ffi":
            return jnp.power(reference.read(x, windows[0]), y)
    _check_shapes(x, y, windows)
    if (
        isinstance(x, FieldArray)
        and isinstance(y, FieldArray)
        and not any(windows)
        and _may_wait(name, x, y, implementation)
    ):
        field, shape = common_field(x.field, y.field), jax.lax.broadcast_shapes(x.shape, y.shape)
        return attached["defer"](name, x, y, field, as_shape(shape))
    return kernels.binary(x, y, name=name, windows=windows, implementation=implementation)


@overridable(2)
def add(x: Operand, y: Operand, *, implementation: Implementation = None) -> Any:
    """x + y.

    >>> jf.add(jf.KoalaBear([1, -1]), 2)
    KoalaBear([3, 1])
    """
    return _binary("add", x, y, implementation)


@overridable(2)
def subtract(x: Operand, y: Operand, *, implementation: Implementation = None) -> Any:
    """x - y.

    >>> jf.subtract(5, jf.KoalaBear([1, 2]))
    KoalaBear([4, 3])
    """
    return _binary("subtract", x, y, implementation)


@overridable(2)
def multiply(x: Operand, y: Operand, *, implementation: Implementation = None) -> Any:
    """x * y.

    >>> jf.multiply(jf.Goldilocks2([0, 1]), jf.Goldilocks2([0, 1]))
    Goldilocks2([7, 0])
    """
    return _binary("multiply", x, y, implementation)


@overridable(1)
def negative(x: FieldArray) -> FieldArray:
    """-x.

    >>> jf.negative(jf.KoalaBear(-3))
    KoalaBear(3)
    """
    [x] = field_operands(x)
    return 0 - x if x._is_traced else _negative(x)


@overridable(1)
def inverse(x: FieldArray, *, implementation: Implementation = None) -> FieldArray:
    """1 / x, and 0 where x is 0.

    >>> jf.inverse(jf.KoalaBear([2, 0])) * 2
    KoalaBear([1, 0])
    """
    return kernels.inverse(*field_operands(x), implementation=implementation)


@overridable(2)
def divide(x: Operand, y: Operand, *, implementation: Implementation = None) -> Any:
    """x / y. In a field that is x * inverse(y), so it is 0 where y is 0.

    >>> jf.divide(jf.KoalaBear([6, 6]), [3, 0])
    KoalaBear([2, 0])
    """
    a, b, windows = _unwrap(x, y)
    if not isinstance(a, FieldArray) and not isinstance(b, FieldArray):
        return _binary("divide", x, y, implementation)
    a, b = field_operands(a, b)
    _check_shapes(a, b, windows)
    return kernels.quotient(a, b, windows=windows, implementation=implementation)


@overridable(2)
def power(x: Operand, y: Operand, *, implementation: Implementation = None) -> Any:
    """x^y. In a field, y holds integers of any sign and size, and 0^0 is 1.

    >>> jf.power(jf.KoalaBear(2), [0, 10, -1]) * 2
    KoalaBear([   2, 2048,    1])
    """
    base, exponents, windows = _unwrap(x, y)
    if isinstance(exponents, FieldArray):
        raise TypeError(f"an exponent must be an integer, got {exponents.field} elements")
    if not isinstance(base, FieldArray):
        return _binary("power", x, y, implementation)
    exponents = integer_array(exponents)
    _check_shapes(base, exponents, windows)
    options = {"implementation": implementation}
    on_host = isinstance(exponents, np.ndarray)
    if exponents.min(initial=0) < 0 if on_host else exponents.dtype.kind == "i":
        base, exponents = reference.read(base, windows[0]), reference.read(exponents, windows[1])
        inverses, windows = inverse(base, **options), (None, None)
        base = where(exponents < 0, inverses, base) if exponents.ndim or not on_host else inverses
    if isinstance(exponents, jax.Array):
        bits = 8 * exponents.dtype.itemsize
        return kernels.power(base, _magnitudes(exponents), bits=bits, windows=windows, **options)
    if exponents.ndim or windows[1]:
        words, bits = _reduced_magnitudes(exponents, base.field.order - 1)
    elif (magnitude := abs(int(exponents))) <= _LARGEST_UNROLLED_EXPONENT:
        if magnitude > 1 and "_link" in vars(base) and not windows[0] and not implementation:
            root = power(base, magnitude // 2) if magnitude > 3 else base  # it joins the chain
            return root * root * base if magnitude % 2 else root * root
        return kernels.small_power(base, exponent=magnitude, window=windows[0], **options)
    else:
        words, bits = _reduced_magnitude(magnitude, base.field)
    return kernels.power(base, words, bits=bits, windows=windows, **options)


@jax.jit
def _magnitudes(exponents: jax.Array) -> tuple[jax.Array, ...]:
    """As unsigned words, in which the most negative integer has a magnitude too."""
    unsigned = jnp.abs(exponents).astype(f"u{exponents.dtype.itemsize}")
    return jnp.unstack(to_limbs(unsigned), axis=-1)


def _reduced_magnitudes(exponents: np.ndarray, period: int) -> tuple[tuple[np.ndarray, ...], int]:
    """The words of each |exponent|, and the most bits that any has."""
    flat = exponents.ravel()
    if flat.dtype == object:  # into [1, period], as 0^0 differs from the other powers of 0
        flat = np.where(flat == 0, 0, (abs(flat) - 1) % period + 1)
    else:
        flat = abs(flat).astype(f"u{flat.dtype.itemsize}").astype(np.uint64)
    bits = int(flat.max(initial=1)).bit_length()
    words = (flat >> shift & 2**32 - 1 for shift in range(0, bits, 32))
    return tuple(word.astype(np.uint32).reshape(exponents.shape) for word in words), bits


@kept_on_device
def _reduced_magnitude(exponent: int, field: Field) -> tuple[tuple[jax.Array, ...], int]:
    words, bits = _reduced_magnitudes(np.array(exponent, object), field.order - 1)
    return tuple(map(jnp.asarray, words)), bits


def minimum(x: Operand, y: Operand, *, implementation: Implementation = None) -> Any:
    """The smaller of x and y. A prime field is ordered by its canonical integers.

    >>> jf.minimum(jf.KoalaBear([1, -1]), 5)
    KoalaBear([1, 5])
    """
    return _binary("minimum", x, y, implementation)


def maximum(x: Operand, y: Operand, *, implementation: Implementation = None) -> Any:
    """The larger of x and y.

    >>> jf.maximum(jf.KoalaBear([1, 7]), 5)
    KoalaBear([5, 7])
    """
    return _binary("maximum", x, y, implementation)


def equal(x: Operand, y: Operand, *, implementation: Implementation = None) -> jax.Array:
    """x == y.

    >>> jf.equal(jf.KoalaBear([1, 2, -1]), 2).tolist()
    [False, True, False]
    """
    return _binary("equal", x, y, implementation)


def not_equal(x: Operand, y: Operand, *, implementation: Implementation = None) -> jax.Array:
    """x != y.

    >>> jf.not_equal(jf.KoalaBear([1, 2, -1]), 2).tolist()
    [True, False, True]
    """
    return _binary("not_equal", x, y, implementation)


def less(x: Operand, y: Operand, *, implementation: Implementation = None) -> jax.Array:
    """x < y.

    >>> jf.less(jf.KoalaBear([1, 2, -1]), 2).tolist()
    [True, False, False]
    """
    return _binary("less", x, y, implementation)


def less_equal(x: Operand, y: Operand, *, implementation: Implementation = None) -> jax.Array:
    """x <= y.

    >>> jf.less_equal(jf.KoalaBear([1, 2, -1]), 2).tolist()
    [True, True, False]
    """
    return _binary("less_equal", x, y, implementation)


def greater(x: Operand, y: Operand, *, implementation: Implementation = None) -> jax.Array:
    """x > y.

    >>> jf.greater(jf.KoalaBear([1, 2, -1]), 2).tolist()
    [False, False, True]
    """
    return _binary("greater", x, y, implementation)


def greater_equal(x: Operand, y: Operand, *, implementation: Implementation = None) -> jax.Array:
    """x >= y.

    >>> jf.greater_equal(jf.KoalaBear([1, 2, -1]), 2).tolist()
    [False, True, True]
    """
    return _binary("greater_equal", x, y, implementation)
