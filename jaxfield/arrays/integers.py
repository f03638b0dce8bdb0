"""Reads integers in the forms that users hold them, without losing a bit."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeGuard

import jax
import jax.numpy as jnp
import numpy as np
import numpy.typing as npt

from jaxfield.fields.planes import Planes

# Any nesting of integers, or an array of them from any library.
type Integers = npt.ArrayLike | jax.Array | Sequence[Integers]
type IntegerArray = np.ndarray | jax.Array
type _Summary = Callable[[IntegerArray], Sequence]

_MOST_FETCHED = 2**14  # a larger array is checked on its device


def host_array(values: Integers, modulus: int | None = None) -> np.ndarray:
    """`np.asarray` of values that are no more than numbers, or are elements mod `modulus`."""
    is_nested = isinstance(values, list | tuple)
    leaves: list = (
        jax.tree.leaves(values, lambda x: isinstance(x, Planes)) if is_nested else [values]
    )
    for x in () if set(map(type, leaves)) <= {int, np.ndarray} else leaves:
        if np.ma.is_masked(x):
            raise TypeError("expected integers or floats, got a masked array with gaps")
        if isinstance(x, Planes) and x.field.degree > 1:
            raise TypeError(f"expected numbers, got {x.field} elements")
        if isinstance(x, Planes) and modulus not in (None, x.field.modulus):
            raise TypeError(f"expected integers or elements of GF({modulus}), got {x.field} ones")
        # The arrays of the galois package name their field in their class.
        if hasattr(type(x), "irreducible_poly") and type(x).order != modulus:
            wanted = "numbers" if modulus is None else f"integers or elements of GF({modulus})"
            raise TypeError(f"expected {wanted}, got elements of {type(x).name}")
    return np.asarray(values)


def holds_jax_arrays(values: object) -> TypeGuard[Sequence[Any]]:
    """Whether `values` is a nested list with JAX arrays or field arrays in it."""
    if not isinstance(values, (list, tuple)):
        return False
    kinds = {type(leaf): leaf for leaf in jax.tree.leaves(values)}
    return any(isinstance(leaf, jax.Array) for leaf in kinds.values())


def integer_array(values: Integers, modulus: int | None = None) -> IntegerArray:
    """A JAX array as it is, or else a NumPy array of native integers or of Python ints."""
    if isinstance(values, jax.Array):
        if not jnp.issubdtype(values.dtype, np.integer) and values.dtype != bool:
            raise TypeError(f"expected integers, got an array of {values.dtype}")
        return values
    array = host_array(values, modulus)
    if array.dtype.kind in "iub":
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    if isinstance(values, np.ndarray) and array.dtype != object:
        raise TypeError(f"expected integers, got an array of {array.dtype}")
    # NumPy reads a list such as [2**63, -1] as floats, so go back to the objects themselves.
    objects = np.array(values, dtype=object)
    try:
        return np.array([*map(operator.index, objects.flat)], dtype=object).reshape(objects.shape)
    except TypeError as error:
        raise TypeError(f"expected integers: {error}") from None


def index_array(indices: Integers) -> IntegerArray:
    """Integers that pick places. Booleans could mean a mask as well as 0 and 1."""
    array = integer_array(jnp.asarray(indices) if holds_jax_arrays(indices) else indices)
    if array.dtype == np.bool_:
        raise TypeError("indices must be integers, got booleans; use x[...] for a mask")
    return array


def summarise(summary: _Summary, integers: IntegerArray) -> list[int]:
    """The numbers that `summary` makes of an array. Nothing if that is empty or traced."""
    if isinstance(integers, jax.core.Tracer) or not integers.size:
        return []
    if not isinstance(integers, jax.Array) or _is_quick_to_fetch(integers):
        return [*map(int, summary(np.asarray(integers)))]
    with jax.enable_x64(True), jax.ensure_compile_time_eval():
        return _on_device(summary, integers).tolist()


def _is_quick_to_fetch(integers: jax.Array) -> bool:
    """NumPy reads a CPU's array in place, and reduces it several times as fast as XLA."""
    return integers.size <= _MOST_FETCHED or [d.platform for d in integers.devices()] == ["cpu"]


@functools.partial(jax.jit, static_argnums=0)
def _on_device(summary: _Summary, integers: jax.Array) -> jax.Array:
    return jnp.stack(summary(integers))


def _least_and_greatest(integers: IntegerArray) -> Sequence:
    return integers.min(), integers.max()


def one_outside(integers: Any, start: int, stop: int) -> int | None:
    """An integer that is not in [start, stop), if there is one. Traced ones are not looked at."""
    extremes = [integers] if type(integers) is int else summarise(_least_and_greatest, integers)
    return next((x for x in extremes if not start <= x < stop), None)


def indices_or_minus_one(indices: IntegerArray, length: int) -> IntegerArray:
    """Host indices as int32. Those outside [0, length) become -1, as JAX might cut them short."""
    if isinstance(indices, jax.Array):
        return indices
    flat = indices.ravel()
    inside = (flat >= 0) & (flat < length)
    return np.where(inside, (flat * inside).astype(np.int32), np.int32(-1)).reshape(indices.shape)


def plain_array(values: Integers) -> IntegerArray:
    """An array of any dtype that JAX takes without changing an integer."""
    if isinstance(values, jax.Array):
        return values
    array = host_array(values)
    if array.dtype.kind == "f" and array.size and not isinstance(values, np.ndarray | np.generic):
        objects = np.array(values, dtype=object)
        if all(isinstance(value, int | np.integer) for value in objects.flat):
            array = objects
    if array.dtype == object:
        array = np.asarray(integer_array(array))
        array = narrowed(array, np.dtype(np.int64 if (array < 0).any() else np.uint64))
    if array.dtype.kind not in "iubfcV":
        raise TypeError(f"expected a numeric array, got one of {array.dtype}")
    dtype = jax.dtypes.canonicalize_dtype(array.dtype.newbyteorder("="))
    return narrowed(array, dtype, ", which is all that JAX keeps while jax_enable_x64 is off")


def narrowed(array: np.ndarray, dtype: np.dtype, advice: str = "") -> np.ndarray:
    """Always a copy: JAX may read a host array after the call has returned."""
    if dtype.kind in "iu" and array.dtype != dtype:
        limits = np.iinfo(dtype)
        if (misfit := one_outside(array, limits.min, limits.max + 1)) is not None:
            raise ValueError(f"{misfit} does not fit in {dtype}{advice}")
    return array.astype(dtype)
