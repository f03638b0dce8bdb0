"""Sums and products along axes."""

from __future__ import annotations

import math
from collections.abc import Hashable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.fields.conversions import sum_by_digits
from jaxfield.fields.elements import Elements, concatenate, where

_SLICES = 64


# XLA cannot run a `lax.reduce` with an operation of our own across devices, so neither uses one.
def sum(x: Elements, *, axes: tuple[int, ...]) -> Elements:
    def add_up(digits: jax.Array) -> jax.Array:
        with jax.enable_x64(True):
            total = digits.sum(axes, np.uint64)
            return jnp.stack(
                [total.astype(np.uint32), (total >> np.uint64(32)).astype(np.uint32)], -1
            )

    return sum_by_digits(
        x, 32 if math.prod(x.shape[axis] for axis in axes) <= 2**32 else 16, add_up
    )


def psum(x: Elements, axis_name: Hashable) -> Elements:
    bits = 32 - lax.axis_size(axis_name).bit_length()
    return sum_by_digits(x, bits, lambda digits: lax.psum(digits, axis_name)[..., None])


def prod(x: Elements, *, axes: tuple[int, ...]) -> Elements:
    """Multiplies a few slices together at a time."""
    for axis in sorted(axes, reverse=True):
        x = x.moveaxis(axis, 0)
        while x.shape[0] != 1:
            length, *rest = x.shape
            slices = min(max(length, 1), _SLICES)
            size = max(-(-length // slices), 1)
            ones = Elements.full(x.field, 1, (slices * size - length, *rest))
            stacked = concatenate([x, ones], 0).reshape(slices, size, *rest)
            x = lax.scan(lambda total, factor: (total * factor, None), stacked[0], stacked[1:])[0]
        x = x[0]
    return x


def vecdot(x: Elements, y: Elements, *, axes: tuple[int, int] = (-1, -1)) -> Elements:
    """`axes` are the summed axis of x and that of y."""
    terms = x.moveaxis(axes[0], -1) * y.moveaxis(axes[1], -1)
    return sum(terms, axes=(terms.ndim - 1,))


def outer(high: Elements, low: Elements, length: int) -> Elements:
    """The first `length` of the products high[..., i] * low[..., j], with j running fastest."""
    table = high[..., :, None] * low[..., None, :]
    return table.reshape(*table.shape[:-2], high.shape[-1] * low.shape[-1])[..., :length]


def powers(x: Elements, *, count: int) -> Elements:
    """x^(i * 2^k + j) = (x^(2^k))^i * x^j, so two short tables give the long one."""
    bits = (max(count - 1, 0).bit_length() + 1) // 2
    exponents = jnp.arange(1 << bits, dtype=np.uint32)

    def step(bit: int, state: tuple[Elements, Elements]) -> tuple[Elements, Elements]:
        table, square = state
        is_set = exponents >> jnp.asarray(bit, np.uint32) & 1 == 1
        return table * where(is_set, square[..., None], 1), square * square

    ones = Elements.full(x.field, 1, (*x.shape, 1 << bits)).varying_like(x)
    low, stride = lax.fori_loop(0, bits, step, (ones, x))
    high, _ = lax.fori_loop(0, bits, step, (ones, stride))
    return outer(high[..., : -(-count >> bits)], low, count)
