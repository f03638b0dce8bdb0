"""The strided binary kernel, and inversion."""

from __future__ import annotations

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield.arrays.elementwise import reference
from jaxfield.arrays.elementwise.reference import COMPARISONS, Windows
from jaxfield.arrays.views.reference import Window
from jaxfield.fields.description import common_field
from jaxfield.fields.elements import Elements
from jaxfield.fields.planes import Shape, shape_of
from jaxfield.runtime.call import call
from jaxfield.runtime.operation import composite, kernel_of

_LARGE = 2**20  # elements; below that, a launch of its own costs more than it saves
# Products of words in one of XLA's own loops. Six times as many can take half a minute to compile.
MOST_XLA_PRODUCTS = 32
_MIRRORED = {"greater": "less", "greater_equal": "less_equal"}


def _strided(kernel: str, x: Any, y: Any, windows: Windows, kind: Any, **attributes: Any) -> Any:
    """Without windows every axis is a batch axis, which lets the call be sharded along any."""
    shape: Shape
    layouts: list[tuple[Shape, int]]
    if windows == (None, None):
        shape, layouts = (), [((), 0), ((), 0)]
        rows = [jax.tree.map(lambda plane: plane[..., None], operand) for operand in (x, y)]
    else:
        full = [w or _whole(shape_of(operand)) for w, operand in zip(windows, (x, y), strict=True)]
        shape = np.broadcast_shapes(full[0].shape, full[1].shape)
        layouts = [(_broadcast_strides(window, shape), window.offset) for window in full]
        rows = [jax.tree.map(jnp.ravel, operand) for operand in (x, y)]
    (strides_a, offset_a), (strides_b, offset_b) = layouts
    return call(
        kernel,
        [(row, 1) for row in rows],
        [(kind, shape)],
        strides_a=strides_a,
        strides_b=strides_b,
        offsets=(offset_a, offset_b),
        **attributes,
    )[0]


def _whole(shape: Shape) -> Window:
    return Window(shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))), 0)


def _broadcast_strides(window: Window, shape: Shape) -> Shape:
    strides = [s if n > 1 else 0 for n, s in zip(window.shape, window.strides, strict=True)]
    return (0,) * (len(shape) - len(strides)) + tuple(strides)


def _takes_binary(x: Any, y: Any, *, name: str, windows: Windows) -> bool:
    if isinstance(x, Elements):
        return True
    by_integers = name == "power" and not (jnp.issubdtype(y.dtype, np.inexact) or y.weak_type)
    return jnp.result_type(x, y) == np.float32 and not by_integers


def _binary_is_faster_on(x: Any, y: Any, *, name: str, windows: Windows) -> list[str]:
    """Where XLA's own loop runs at memory speed it is better, as it fuses with its neighbours."""
    if windows != (None, None):
        return ["cpu", "cuda"]
    if len(jax.tree.leaves([x, y])) == 2:
        return []
    # On a GPU, it reads a repeated row of several planes at half of memory speed or less: in a
    # product if the row's length is no multiple of 4, and otherwise if the result's size is odd.
    shape = np.broadcast_shapes(x.shape, y.shape)
    repeats = 1 < min(x.size, y.size) < math.prod(shape) >= _LARGE
    if name == "multiply":
        return ["cpu", "cuda"] if repeats and shape[-1] % 4 else ["cpu"]
    return ["cuda"] if repeats and math.prod(shape) % 2 and x.field is y.field else []


@kernel_of(reference.binary, fits=_takes_binary, faster_on=_binary_is_faster_on)
def binary(x: Any, y: Any, *, name: str, windows: Windows) -> Any:
    if name in _MIRRORED:
        return binary.kernel(y, x, name=_MIRRORED[name], windows=windows[::-1])
    kind: Any
    if not isinstance(x, Elements):
        x, y, kind = jnp.asarray(x, np.float32), jnp.asarray(y, np.float32), np.dtype(np.float32)
    else:
        kind = common_field(x.field, y.field)
        if name != "multiply":
            x, y = x.astype(kind), y.astype(kind)
        elif x.field is not kind:
            x, y, windows = y, x, windows[::-1]
    return _strided(name, x, y, windows, np.dtype(bool) if name in COMPARISONS else kind)


@kernel_of(reference.power)
def power(
    x: Elements, words: tuple[jax.Array, ...], *, bits: int, windows: Windows = (None, None)
) -> Elements:
    return _strided("power", x, words, windows, x.field, exponent_bits=bits)


@kernel_of(Elements.__mul__)
def multiply(x: Elements, y: Elements) -> Elements:
    return binary.kernel(x, y, name="multiply", windows=(None, None))


def to_powers(x: Elements, exponents: jax.Array | np.ndarray, bits: int) -> Elements:
    """Each element to a row of uint32 exponents, on a new last axis."""
    return power.kernel(x[..., None], (jnp.asarray(exponents),), bits=bits)


def _small_power_is_faster_on(x: Elements, *, exponent: int, **_: object) -> list[str]:
    products = exponent.bit_length() + exponent.bit_count() - 2
    return ["cpu"] + ["cuda"] * (products * x.field.words**2 > MOST_XLA_PRODUCTS)


@kernel_of(reference.small_power, faster_on=_small_power_is_faster_on)
def small_power(x: Elements, *, exponent: int, window: Window | None = None) -> Elements:
    words = (jnp.uint32(exponent),)
    return power.kernel(x, words, bits=exponent.bit_length(), windows=(window, None))


@kernel_of(reference.inverse)
def inverse(x: Elements) -> Elements:
    return call("inverse", [(x, 0)], [(x.field, ())])[0]


@composite()
def quotient(x: Elements, y: Elements, *, windows: Windows, kernels: bool) -> Elements:
    inverses = inverse.using(kernels)(reference.read(y, windows[1]))
    return binary.using(kernels)(x, inverses, name="multiply", windows=(windows[0], None))
