"""Turns the arguments of public functions into field arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.integers import IntegerArray, holds_jax_arrays, integer_array, one_outside
from jaxfield.fields import conversions
from jaxfield.fields.description import common_field
from jaxfield.fields.planes import Planes, Shape
from jaxfield.fields.primes import arithmetic_modulo
from jaxfield.runtime.failures import provided
from jaxfield.runtime.operation import Operation

if TYPE_CHECKING:
    from jaxfield.arrays.field import Field

# Up to this many integers are converted by Python, which is quicker than compiling a program.
_FEW = 256

_from_integers = Operation(conversions.from_integers)
_from_limbs = Operation(conversions.from_limbs)


def base_elements(base: Field, values: Values, *, small: bool = False) -> FieldArray:
    """Integers as elements of a prime field. The planes of a few host values stay on the host."""
    integers = values if type(values) is int else integer_array(values, base.modulus)
    if isinstance(integers, jax.Array):
        if not small:
            require_uncut(base, integers)
        return _from_integers(integers, field=base)
    if isinstance(integers, int) or integers.dtype == object or integers.size <= _FEW:
        exact = integers if isinstance(integers, int) else integers.astype(object)
        words = arithmetic_modulo(base.modulus).encode(exact)
        planes: Any = tuple(np.array(word, np.uint32) for word in words)
        return FieldArray(base, planes)
    if integers.dtype.itemsize == 8:
        limbs = np.ascontiguousarray(integers)[..., None].view(np.uint32)
        elements = _from_limbs(limbs, field=base, signed=integers.dtype.kind == "i")
    else:
        elements = _from_integers(integers, field=base)
    # JAX reads the caller's array in place, and the caller may write to it next.
    return jax.block_until_ready(elements)


def require_uncut(base: Field, integers: jax.Array) -> None:
    if base.coefficient_words > 1 and integers.dtype.itemsize == 4 and not jax.enable_x64.value:
        raise TypeError(
            f"{base} got a JAX array of {integers.dtype}. With jax_enable_x64 off, JAX cuts 64-bit "
            f"integers to 32 bits, so bits may be lost already. Call {base}(...) on the NumPy "
            f"array outside jit, or {base}(x, small=True) if the values are known to fit."
        )


def field_operands(*values: Any) -> list[FieldArray]:
    """The arguments as field arrays over one prime. Integers go into its prime field."""
    if values and all(type(x) is FieldArray for x in values):  # an eager call's usual case
        common_field(*[x.field for x in values])
        return [*values]
    arrays: list[Any] = [x if isinstance(x, Planes) else stack_if_elements(x) for x in values]
    fields = [x.field for x in arrays if isinstance(x, FieldArray)]
    if not fields:
        kinds = " and ".join(type(x).__name__ for x in values)
        raise TypeError(
            f"expected a field array, got {kinds}. Wrap integers, as in jf.KoalaBear(values)."
        )
    field = common_field(*fields)
    return [x if isinstance(x, FieldArray) else _unambiguous_elements(field, x) for x in arrays]


@functools.partial(jax.jit, static_argnums=1, inline=True)
def stacked(arrays: list[FieldArray], axis: int) -> FieldArray:
    field = common_field(*(x.field for x in arrays))
    first, *others = (x.astype(field) for x in arrays)
    return first._map(lambda *planes: jnp.stack(planes, axis), *others)


def stack_if_elements(values: Values) -> Any:
    if not holds_jax_arrays(values):
        return values
    leaves = jax.tree.leaves(values, is_leaf=lambda x: isinstance(x, Planes))
    return (
        stacked(field_operands(*values), 0)
        if any(isinstance(x, Planes) for x in leaves)
        else values
    )


def kept_on_device(make: Callable[..., Any]) -> Callable[..., Any]:
    """Caches a constant operand, as sending a word to a GPU takes longer than a small call."""

    @functools.lru_cache(maxsize=256)
    def on(device: Any, *arguments: Any) -> Any:
        with jax.ensure_compile_time_eval():
            return make(*arguments)

    def constant(*arguments: Any) -> Any:
        if jax.sharding.get_abstract_mesh().empty:
            return on(jax.default_device.value, *arguments)
        return make(*arguments)

    return constant


_constant = kept_on_device(lambda base, value: base(value))


def _unambiguous_elements(field: Field, values: Values) -> FieldArray:
    base = field.base
    if type(values) is int:
        return _constant(base, values)
    elements = base(values) if holds_jax_arrays(values) else base_elements(base, values)
    if field.degree > 1 and elements.shape[-1:] == (field.degree,):
        raise TypeError(
            f"integers of shape {elements.shape} could be {base} elements or the coefficients of "
            f"{field} elements. Say which with {base}(values) or {field}(values)."
        )
    return elements


def require_ordered(x: FieldArray, given: Values | None = None) -> FieldArray:
    """x, unless it is in an extension, or was `given` as integers that moved in reduction."""
    if x.field.degree > 1:
        raise TypeError(f"{x.field} has no order; only the elements of a prime field compare")
    if given is None:
        return x
    return require_canonical(x, given, f"an integer compared with {x.field} must be in [0, p)")


def _integer_parts(values: Values, p: int) -> list[IntegerArray]:
    """The arrays of integers that `values` holds beside its field arrays."""
    parts = [values]
    if holds_jax_arrays(values):
        parts = jax.tree.leaves(values, is_leaf=lambda x: isinstance(x, Planes))
    return [integer_array(x, p) for x in parts if not isinstance(x, Planes)]


def are_canonical(values: Values, p: int) -> jax.Array | np.bool_:
    """Whether every integer among the values is in [0, p)."""
    holds: jax.Array | np.bool_ = np.True_
    for integers in _integer_parts(values, p):
        if not isinstance(integers, jax.core.Tracer):
            holds &= one_outside(integers, 0, p) is None
        elif integers.dtype != bool:
            greatest = integers.dtype.type(min(p - 1, np.iinfo(integers.dtype).max))
            holds = ((integers >= 0) & (integers <= greatest)).all() & holds
    return holds


def require_canonical(x: FieldArray, given: Values, rule: str) -> FieldArray:
    """x, unless it was `given` as integers that moved in reduction."""
    p = x.field.modulus
    for integers in _integer_parts(given, p):
        if (value := one_outside(integers, 0, p)) is not None:
            raise ValueError(f"{rule}, got {value}")
    return provided(are_canonical(given, p), rule, x)


def broadcastable(a: Shape, b: Shape) -> bool:
    return a == b or all(m == n or 1 in (m, n) for m, n in zip(a[::-1], b[::-1], strict=False))


def require_broadcast(a: Shape, b: Shape) -> None:
    if not broadcastable(a, b):
        raise ValueError(f"shapes {a} and {b} do not broadcast")
