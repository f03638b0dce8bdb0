"""Multilinear extensions.

An MLE is a field array `[..., entries]` whose entries past the end are zero. A point is a 1-D field
array, and `point[0]` is the most significant bit of an index. Use `jax.vmap` for many points.
"""

from __future__ import annotations

import math

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.field import Field
from jaxfield.arrays.integers import Integers, integer_array
from jaxfield.arrays.operands import field_operands
from jaxfield.arrays.transposes import swapaxes
from jaxfield.fields.conversions import to_limbs
from jaxfield.mle import kernels
from jaxfield.runtime.operation import Implementation
from jaxfield.runtime.sizes import count

__all__ = [
    "eq",
    "eval_at_eq",
    "eval_at_point",
    "fix_first_variable",
    "fix_last_variable",
    "fix_last_variables",
    "fixed_at_zero",
    "fold",
    "from_host",
    "num_non_zero_entries",
    "num_polynomials",
    "num_variables",
    "partial_geq",
    "partial_lagrange",
    "to_host",
]

MAX_TABLE_VARIABLES = 32


def _entries(mle: FieldArray) -> int:
    if not mle.ndim:
        raise ValueError("an MLE has shape [..., entries], got a single element")
    return mle.shape[-1]


def _variables(point: FieldArray) -> int:
    if point.ndim != 1:
        raise ValueError(f"a point must be 1-D, got shape {point.shape}; use jax.vmap for several")
    return point.shape[0]


def from_host(
    table: Values, field: Field | None = None, *, implementation: Implementation = None
) -> FieldArray:
    """Row-major `[entries, polynomials]` as an MLE `[polynomials, entries]` on the device.

    `table` is a field array, or integers with `field`.

    >>> jf.mle.from_host([[1, 10], [2, 20], [3, 30]], field=jf.KoalaBear).tolist()
    [[1, 2, 3], [10, 20, 30]]
    """
    if field is None and not isinstance(table, FieldArray):
        raise TypeError(f"from_host got {type(table).__name__}; integers need field=")
    [array] = field_operands(table if field is None else field(table))
    if array.ndim < 2:
        raise ValueError(f"the table must be [entries, polynomials], got shape {array.shape}")
    return swapaxes(array, -2, -1, implementation=implementation)


def to_host(mle: FieldArray, *, implementation: Implementation = None) -> np.ndarray:
    """The inverse of `from_host`, as canonical integers.

    >>> jf.mle.to_host(jf.KoalaBear([[1, 2, 3], [10, 20, 30]])).tolist()
    [[1, 10], [2, 20], [3, 30]]
    """
    [mle] = field_operands(mle)
    if mle.ndim < 2:
        mle = mle.reshape(1, _entries(mle))
    return swapaxes(mle, -2, -1, implementation=implementation).to_numpy()


def num_polynomials(mle: FieldArray) -> int:
    """The product of the leading axes.

    >>> jf.mle.num_polynomials(jf.KoalaBear.zeros((3, 5)))
    3
    """
    return math.prod(field_operands(mle)[0].shape[:-1])


def num_non_zero_entries(mle: FieldArray) -> int:
    """The number of stored entries of each polynomial, whatever their values.

    >>> jf.mle.num_non_zero_entries(jf.KoalaBear.zeros((3, 5)))
    5
    """
    return _entries(*field_operands(mle))


def num_variables(mle: FieldArray) -> int:
    """ceil(log2(entries)).

    >>> jf.mle.num_variables(jf.KoalaBear.zeros((3, 5)))
    3
    """
    return max(num_non_zero_entries(mle) - 1, 0).bit_length()


def partial_lagrange(point: FieldArray, *, implementation: Implementation = None) -> FieldArray:
    """The table of eq(point, i) for i < 2^n, with n = len(point) at most 32.

    >>> jf.mle.partial_lagrange(jf.KoalaBear([1, 0]))
    KoalaBear([0, 0, 1, 0])
    """
    [point] = field_operands(point)
    count("the number of variables of a table", _variables(point), MAX_TABLE_VARIABLES)
    return kernels.partial_lagrange(point, implementation=implementation)


def partial_geq(
    field: Field, threshold: Integers, num_variables: int, *, implementation: Implementation = None
) -> FieldArray:
    """The table that is 1 where i >= threshold and 0 elsewhere. The threshold may be traced.

    >>> jf.mle.partial_geq(jf.KoalaBear, 3, 2)
    KoalaBear([0, 0, 0, 1])
    """
    if not isinstance(field, Field):
        raise TypeError(f"field must be a field such as jf.KoalaBear, got {field!r}")
    variables = count("the number of variables of a table", num_variables, MAX_TABLE_VARIABLES)
    value = integer_array(threshold)
    if value.ndim:
        raise ValueError(f"the threshold must be a single integer, got shape {value.shape}")
    if isinstance(value, np.ndarray):
        words: Integers = np.array([min(max(int(value), 0), 1 << variables)], np.uint64).view(
            np.uint32
        )
    else:
        words = _two_words(value)
    return kernels.partial_geq(
        words, field=field, num_variables=variables, implementation=implementation
    )


@jax.jit
def _two_words(threshold: jax.Array) -> jax.Array:
    limbs = to_limbs(jnp.maximum(threshold, 0))
    return jnp.pad(limbs, (0, 2 - limbs.size))


def eq(a: Values, b: Values, *, implementation: Implementation = None) -> FieldArray:
    """The product over k of a[k] * b[k] + (1 - a[k]) * (1 - b[k]).

    >>> jf.mle.eq(jf.KoalaBear([1, 0]), [1, 0])
    KoalaBear(1)
    """
    a, b = field_operands(a, b)
    if _variables(a) != _variables(b):
        raise ValueError(f"the points must be equally long, got {len(a)} and {len(b)} variables")
    return kernels.eq(a, b, implementation=implementation)


def _evaluate_checked(
    mle: Values, point: Values, zeros: int, implementation: Implementation
) -> FieldArray:
    mle, point = field_operands(mle, point)
    entries, variables = _entries(mle), _variables(point)
    if entries > 1 << (variables + zeros):
        raise ValueError(
            f"a table of {entries} entries needs a point of at least "
            f"{num_variables(mle) - zeros} variables, got {variables}"
        )
    return kernels.evaluate(mle, point, zeros=zeros, implementation=implementation)


def eval_at_point(
    mle: Values, point: Values, *, implementation: Implementation = None
) -> FieldArray:
    """The sum over i of mle[..., i] * eq(point, i). Needs entries <= 2^len(point).

    >>> jf.mle.eval_at_point(jf.KoalaBear([[1, 2, 3, 4]]), [10, 100])
    KoalaBear([121])
    """
    return _evaluate_checked(mle, point, 0, implementation)


def fixed_at_zero(
    mle: Values, point: Values, *, implementation: Implementation = None
) -> FieldArray:
    """The value at (point, 0).

    >>> jf.mle.fixed_at_zero(jf.KoalaBear([1, 2, 3, 4]), [10])
    KoalaBear(21)
    """
    return _evaluate_checked(mle, point, 1, implementation)


def eval_at_eq(mle: Values, eq: Values, *, implementation: Implementation = None) -> FieldArray:
    """The sum over i of mle[..., i] * eq[i], for a table `eq` that is at least as long.

    >>> jf.mle.eval_at_eq(jf.KoalaBear([1, 2, 3]), [0, 1, 1, 9])
    KoalaBear(5)
    """
    mle, eq = field_operands(mle, eq)
    if eq.ndim != 1 or eq.shape[0] < _entries(mle):
        raise ValueError(
            f"eq must be 1-D with at least the table's {_entries(mle)} entries, "
            f"got shape {eq.shape}"
        )
    return kernels.eval_at_eq(mle, eq, implementation=implementation)


def fix_last_variables(
    mle: Values, point: Values, *, implementation: Implementation = None
) -> FieldArray:
    """Binds the last len(point) variables in one pass, leaving ceil(entries / 2^len(point)).

    >>> jf.mle.fix_last_variables(jf.KoalaBear.arange(8), [1, 0])
    KoalaBear([2, 6])
    """
    mle, point = field_operands(mle, point)
    _entries(mle), _variables(point)
    return kernels.fix_last_variables(mle, point, implementation=implementation)


def _bind_checked(
    mle: Values,
    scalar: Values,
    padding: Values,
    implementation: Implementation,
    *,
    neighbours: bool = True,
    interpolate: bool = True,
) -> FieldArray:
    mle, scalar = field_operands(mle, scalar)
    entries = _entries(mle)
    if scalar.ndim:
        raise ValueError(
            f"the challenge must be a single element, got shape {scalar.shape}; "
            "use jax.vmap for several"
        )
    if type(padding) is int and padding == 0:
        padding = None
    else:
        mle, padding = field_operands(mle, padding)
        if padding.shape not in ((), mle.shape[:-1]):
            raise ValueError(
                f"padding must be a single element or have shape {mle.shape[:-1]}, one for each "
                f"polynomial, got shape {padding.shape}"
            )
        if padding.field.degree > mle.field.degree:
            raise TypeError(
                f"padding must be in the table's field {mle.field}, got {padding.field}"
            )
    pairs = (entries + 1) // 2 if neighbours or entries < 2 else 1 << (num_variables(mle) - 1)
    options = {"pairs": pairs, "neighbours": neighbours, "interpolate": interpolate}
    return kernels.bind(mle, scalar, padding, implementation=implementation, **options)


def fold(mle: Values, beta: Values, *, implementation: Implementation = None) -> FieldArray:
    """f[2i] + beta * f[2i + 1].

    >>> jf.mle.fold(jf.KoalaBear([1, 2]), 5)
    KoalaBear([11])
    """
    return _bind_checked(mle, beta, 0, implementation, interpolate=False)


def fix_last_variable(
    mle: Values, alpha: Values, padding: Values = 0, *, implementation: Implementation = None
) -> FieldArray:
    """f[2i] + alpha * (f[2i + 1] - f[2i]).

    At an odd length the missing entry is `padding`: one element, or one for each polynomial.

    >>> jf.mle.fix_last_variable(jf.KoalaBear([1, 2, 3]), 5, padding=4)
    KoalaBear([6, 8])
    """
    return _bind_checked(mle, alpha, padding, implementation)


def fix_first_variable(
    mle: Values, alpha: Values, *, implementation: Implementation = None
) -> FieldArray:
    """f[i] + alpha * (f[i + half] - f[i]), where half is 2^(num_variables - 1).

    >>> jf.mle.fix_first_variable(jf.KoalaBear([1, 2, 3, 4]), 5)
    KoalaBear([11, 12])
    """
    return _bind_checked(mle, alpha, 0, implementation, neighbours=False)
