"""Strided windows on flattened arrays."""

from __future__ import annotations

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.fields.planes import Shape


class Window(NamedTuple):
    shape: Shape
    strides: Shape
    offset: int


def read[Tree](x: Tree, window: Window | None) -> Tree:
    """The window's elements, or all of x if there is none. x is any pytree of planes."""
    if window is None:
        return x

    def gather(plane: jax.Array) -> jax.Array:
        plane = jnp.asarray(plane)
        if not math.prod(window.shape):
            return jnp.zeros(window.shape, plane.dtype)
        dtype = np.dtype(np.int32 if plane.size < 2**31 else np.int64)
        with jax.enable_x64(True):
            index = jnp.full(window.shape, window.offset, dtype)
            for axis, (length, stride) in enumerate(zip(window.shape, window.strides, strict=True)):
                if length > 1:
                    index += lax.broadcasted_iota(dtype, window.shape, axis) * dtype.type(stride)
            return plane.ravel().at[index].get(mode="promise_in_bounds")

    return jax.tree.map(gather, x)
