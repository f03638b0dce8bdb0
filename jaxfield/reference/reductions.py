"""Sums and products along axes."""

from __future__ import annotations

import operator
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.reference.elements import Elements, where


def _reduce(
    operation: Callable[[Elements, Elements], Elements],
    identity: int,
    x: Elements,
    axes: tuple[int, ...],
) -> Elements:
    return lax.reduce(x, Elements.full(x.field, identity), operation, axes)


def sum(x: Elements, *, axes: tuple[int, ...]) -> Elements:
    return _reduce(operator.add, 0, x, axes)


def prod(x: Elements, *, axes: tuple[int, ...]) -> Elements:
    return _reduce(operator.mul, 1, x, axes)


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
