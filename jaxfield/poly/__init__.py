"""Univariate polynomials along the last axis, in a prime field or an extension.

A domain is `shift * w^j` for a root of unity w. An order is "natural" or "bit_reversed". The shift
is a non-zero prime-field element, and may be traced.
"""

from __future__ import annotations

from typing import Any, Literal

import jax
import numpy as np

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.field import Field
from jaxfield.arrays.integers import Integers, integer_array, one_outside, plain_array
from jaxfield.arrays.operands import field_operands, require_broadcast, stack_if_elements
from jaxfield.poly import composites, kernels, products, reference
from jaxfield.runtime.failures import provided
from jaxfield.runtime.operation import Implementation, Operation
from jaxfield.runtime.sizes import count, exact_log2

__all__ = [
    "barycentric",
    "bit_reverse",
    "divmod",
    "evaluate",
    "fri_fold",
    "from_roots",
    "interpolate",
    "intt",
    "lde",
    "multiply",
    "ntt",
    "reverse_bits",
]

Order = Literal["natural", "bit_reversed"]

MAX_INTERPOLATION_POINTS = 4096
MAX_PRODUCT_LENGTH = 2**31

_reverse_bits = Operation(reference.reverse_bits)


def _length(x: FieldArray | jax.Array | np.ndarray) -> int:
    if not x.ndim:
        raise ValueError("a polynomial has shape [..., n], got a single element")
    return x.shape[-1]


def _is_reversed(order: Order) -> bool:
    if order not in ("natural", "bit_reversed"):
        raise ValueError(f'an order is "natural" or "bit_reversed", got {order!r}')
    return order == "bit_reversed"


def _domain_bits(x: FieldArray, log_blowup: int = 0) -> int:
    field = x.field.base
    bits = exact_log2("the length", _length(x), 62) + count("log_blowup", log_blowup)
    if bits > field.two_adicity:
        raise ValueError(
            f"a domain of 2^{bits} points is past the 2^{field.two_adicity} of {field}, "
            "as the order of its root of unity must divide p - 1"
        )
    return bits


def _prime_scalar(name: str, field: Field, value: Values) -> FieldArray:
    _, x = field_operands(FieldArray(field.base, ()), value)
    if x.field is not field.base or x.shape:
        raise TypeError(
            f"{name} must be one {field.base} element, got {x.field} of shape {x.shape}"
        )
    return x


def _shift(field: Field, shift: Values) -> FieldArray | None:
    """None stands for 1."""
    if type(shift) is int and shift == 1:
        return None
    x = _prime_scalar("shift", field, shift)
    is_traced = any(isinstance(word, jax.core.Tracer) for word in x.planes)
    return provided(
        x != 0 if is_traced else np.array([*map(np.asarray, x.planes)]).any(),
        "shift must not be zero",
        x,
    )


def _root(field: Field, bits: int, root: Values | None) -> int:
    p = field.modulus
    if root is None:
        return reference.root_of_unity(field, bits)
    with jax.ensure_compile_time_eval():
        x = _prime_scalar("root", field, root)
        if any(isinstance(word, jax.core.Tracer) for word in x.planes):
            raise TypeError("root cannot be traced, as its order is checked. Pass an int.")
        value = int(x)
    if pow(value, 1 << bits >> 1, p) != p - 1 if bits else value != 1:
        raise ValueError(f"root must have order {1 << bits}, and {value} does not")
    return value


def _transform(
    x: Values,
    log_blowup: int,
    shift: Values,
    root: Values | None,
    orders: tuple[Order, Order],
    inverse: bool,
    implementation: Implementation,
) -> FieldArray:
    [x] = field_operands(x)
    bits = _domain_bits(x, log_blowup)
    return kernels.ntt(
        x,
        _shift(x.field, shift),
        bits=bits,
        root=_root(x.field, bits, root),
        inverse=inverse,
        input_reversed=_is_reversed(orders[0]),
        output_reversed=_is_reversed(orders[1]),
        implementation=implementation,
    )


def ntt(
    coeffs: FieldArray,
    *,
    log_blowup: int = 0,
    shift: Values = 1,
    root: Values | None = None,
    input_order: Order = "natural",
    output_order: Order = "natural",
    implementation: Implementation = None,
) -> FieldArray:
    """out[j] = f(shift * w^j), where w has order n * 2^log_blowup. `root` overrides w.

    SP1 encodes a trace with `ntt(x, log_blowup=k, output_order="bit_reversed")`.

    >>> jf.poly.ntt(jf.KoalaBear([5, 1]), shift=2)
    KoalaBear([7, 3])
    """
    return _transform(
        coeffs, log_blowup, shift, root, (input_order, output_order), False, implementation
    )


def intt(
    evals: FieldArray,
    *,
    shift: Values = 1,
    root: Values | None = None,
    input_order: Order = "natural",
    output_order: Order = "natural",
    implementation: Implementation = None,
) -> FieldArray:
    """The coefficients whose `ntt` with this shift and root is `evals`.

    >>> jf.poly.intt(jf.KoalaBear([7, 3]), shift=2)
    KoalaBear([5, 1])
    """
    return _transform(evals, 0, shift, root, (input_order, output_order), True, implementation)


def lde(
    evals: FieldArray,
    log_blowup: int,
    *,
    shift: Values = 1,
    input_shift: Values = 1,
    input_order: Order = "natural",
    output_order: Order = "natural",
    implementation: Implementation = None,
) -> FieldArray:
    """From values on one coset to those on a coset that is 2^log_blowup times as large.

    That is `ntt(intt(evals, shift=input_shift), log_blowup=log_blowup, shift=shift)`.

    >>> jf.poly.lde(jf.KoalaBear([7, 3]), 1)[::2]
    KoalaBear([7, 3])
    """
    [evals] = field_operands(evals)
    ratio, divisor = _shift(evals.field, shift), _shift(evals.field, input_shift)
    return composites.lde(
        evals,
        ratio if divisor is None else (1 if ratio is None else ratio) / divisor,
        bits=_domain_bits(evals, log_blowup),
        input_reversed=_is_reversed(input_order),
        output_reversed=_is_reversed(output_order),
        implementation=implementation,
    )


def bit_reverse(x: Values, *, implementation: Implementation = None) -> Any:
    """Moves element i to the index with i's bits reversed. It takes plain arrays too.

    >>> jf.poly.bit_reverse(jf.KoalaBear.arange(8))
    KoalaBear([0, 4, 2, 6, 1, 5, 3, 7])
    """
    x = stack_if_elements(x)
    x = x if isinstance(x, FieldArray) else plain_array(x)
    exact_log2("the length", _length(x), 32)
    return kernels.bit_reverse(x, implementation=implementation)


def reverse_bits(indices: Integers, bits: int) -> jax.Array:
    """Where `bit_reverse` moves each index of a row of 2^bits, as uint32.

    A concrete index outside the row raises. Of a traced one, only the low bits count.

    >>> jf.poly.reverse_bits([1, 3, 6], 3).tolist()
    [4, 6, 3]
    """
    indices, bits = integer_array(indices), count("bits", bits, 32)
    if (index := one_outside(indices, 0, 1 << bits)) is not None:
        raise IndexError(f"index {index} is outside a row of 2^{bits}")
    words = indices if isinstance(indices, jax.Array) else indices.astype(np.uint32)
    return _reverse_bits(words, bits=bits)


def evaluate(coeffs: Values, z: Values, *, implementation: Implementation = None) -> FieldArray:
    """The sum of coeffs[..., i] * z^i, for any length. z broadcasts against the leading axes.

    >>> jf.poly.evaluate(jf.KoalaBear([1, 2, 3]), [0, 10])
    KoalaBear([  1, 321])
    """
    coeffs, z = field_operands(coeffs, z)
    count("the number of coefficients", _length(coeffs), 2**32)
    require_broadcast(coeffs.shape[:-1], z.shape)
    return kernels.evaluate(coeffs, z, implementation=implementation)


def interpolate(xs: Values, ys: Values, *, implementation: Implementation = None) -> FieldArray:
    """The coefficients of the polynomial of degree below n with the value ys[i] at xs[i].

    It takes n^2 work and memory, for up to 4096 points. A repeated x raises.

    >>> jf.poly.interpolate([0, 1, 2], jf.KoalaBear([1, 6, 17]))
    KoalaBear([1, 2, 3])
    """
    xs, ys = field_operands(xs, ys)
    if count("the number of points", _length(xs), MAX_INTERPOLATION_POINTS) != _length(ys):
        raise ValueError(f"there are {xs.shape[-1]} xs, but {ys.shape[-1]} ys")
    require_broadcast(xs.shape[:-1], ys.shape[:-1])
    coeffs, distinct = composites.interpolate(xs, ys, implementation=implementation)
    return provided(distinct, "the xs must be distinct", coeffs)


def barycentric(
    evals: Values,
    z: Values,
    shift: Values = 1,
    *,
    order: Order = "natural",
    implementation: Implementation = None,
) -> FieldArray:
    """f(z) from f's values on a domain. z may lie in the domain.

    z broadcasts against the leading axes, so `z[:, None]` opens a table at several points.

    >>> jf.poly.barycentric(jf.KoalaBear([7, 3]), [10, 2], shift=2)
    KoalaBear([15,  7])
    """
    evals, z = field_operands(evals, z)
    _domain_bits(evals)
    require_broadcast(evals.shape[:-1], z.shape)
    return composites.barycentric(
        evals,
        z,
        _shift(evals.field, shift),
        reversed=_is_reversed(order),
        implementation=implementation,
    )


def fri_fold(
    evals: Values,
    beta: Values,
    *,
    shift: Values = 1,
    order: Order = "natural",
    log_arity: int = 1,
    implementation: Implementation = None,
) -> FieldArray:
    """The values of f_even + beta * f_odd, where f(x) = f_even(x^2) + x * f_odd(x^2).

    They are on the squared domain, whose shift is shift^2, in the same order as `evals`. A
    higher `log_arity` folds that many times, by beta, beta^2, beta^4 and so on.

    >>> jf.poly.fri_fold(jf.poly.ntt(jf.KoalaBear([5, 1])), 10)
    KoalaBear([15])
    """
    evals, beta = field_operands(evals, beta)
    if _domain_bits(evals) < count("log_arity", log_arity, 62):
        raise ValueError(f"a fold needs at least {1 << log_arity} values, got {evals.shape[-1]}")
    if beta.ndim:
        raise ValueError(f"beta must be a single element, got shape {beta.shape}")
    coset, is_reversed = _shift(evals.field, shift), _is_reversed(order)
    for k in range(log_arity):
        if k:
            beta, coset = beta * beta, None if coset is None else coset * coset
        evals = kernels.fri_fold(
            evals, beta, coset, reversed=is_reversed, implementation=implementation
        )
    return evals


def multiply(a: Values, b: Values, *, implementation: Implementation = None) -> FieldArray:
    """The len(a) + len(b) - 1 coefficients of a * b, in any field. Leading axes broadcast.

    >>> jf.poly.multiply(jf.KoalaBear([1, 1]), [1, 2, 3])
    KoalaBear([1, 3, 5, 3])
    """
    a, b = field_operands(a, b)
    count("the number of coefficients", _length(a) + _length(b), MAX_PRODUCT_LENGTH)
    require_broadcast(a.shape[:-1], b.shape[:-1])
    return products.multiply(a, b, implementation=implementation)


def divmod(
    a: Values, b: Values, *, implementation: Implementation = None
) -> tuple[FieldArray, FieldArray]:
    """The q and r with a = q * b + r. r has len(b) - 1 coefficients, and q the rest of a's number.

    The last coefficient of b must not be zero.

    >>> jf.poly.divmod(jf.KoalaBear([8, 3, 5, 3]), [1, 1])
    (KoalaBear([1, 2, 3]), KoalaBear([7]))
    """
    a, b = field_operands(a, b)
    count("the number of coefficients", 2 * max(_length(a), _length(b)), MAX_PRODUCT_LENGTH)
    require_broadcast(a.shape[:-1], b.shape[:-1])
    if not b.shape[-1]:
        raise ValueError("the divisor has no coefficients")
    results, is_divisor = products.divmod(a, b, implementation=implementation)
    return provided(is_divisor, "the divisor's last coefficient is zero; drop it first", results)


def from_roots(roots: Values, *, implementation: Implementation = None) -> FieldArray:
    """The n + 1 coefficients of the product of x - roots[..., i].

    >>> jf.poly.from_roots(jf.KoalaBear([-1, -2]))
    KoalaBear([2, 3, 1])
    """
    [roots] = field_operands(roots)
    count("the number of roots", _length(roots), MAX_PRODUCT_LENGTH)
    return products.from_roots(roots, implementation=implementation)
