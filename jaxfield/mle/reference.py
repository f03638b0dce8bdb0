"""Multilinear extensions. point[0] is the most significant bit of an index."""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.arrays.reductions.reference import outer, prod, vecdot
from jaxfield.fields.description import FieldDescription
from jaxfield.fields.elements import Elements, concatenate, varying_like, where


def _eq_at_indices(point: Elements, length: int) -> Elements:
    """eq(point, i) for i < length: the product of z where i has a 1, and 1 - z where it has a 0."""

    def times_factor(state: tuple[Elements, jax.Array], z: Elements) -> tuple[tuple, None]:
        product, bits = state
        return (product * where(bits & 1 == 1, z, 1 - z), bits >> 1), None

    start = Elements.full(point.field, 1, (length,)), jnp.arange(length, dtype=np.uint32)
    return lax.scan(times_factor, varying_like(start, point), point, reverse=True)[0][0]


def _eq_table(point: Elements, length: int) -> Elements:
    """The same with one product an entry, as eq factors over the two halves of an index."""
    low_bits = (length - 1).bit_length() // 2
    split = point.shape[0] - low_bits
    high = _eq_at_indices(point[:split], -(-length >> low_bits))
    return outer(high, _eq_at_indices(point[split:], 1 << low_bits), length)


def extend(table: Elements, length: int, padding: Elements | None = None) -> Elements:
    fill = Elements.full(table.field, 0) if padding is None else padding.astype(table.field)
    missing = (*table.shape[:-1], length - table.shape[-1])
    return concatenate([table, fill[..., None].broadcast_to(missing)])


def partial_lagrange(point: Elements) -> Elements:
    return _eq_table(point, 1 << point.shape[0])


def partial_geq(threshold: jax.Array, *, field: FieldDescription, num_variables: int) -> Elements:
    """`threshold` is a low and a high word."""
    index = lax.iota(np.uint32, 1 << num_variables)
    return where((threshold[1] == 0) & (index >= threshold[0]), Elements.full(field, 1), 0)


def eq(a: Elements, b: Elements) -> Elements:
    return prod(a * b + (1 - a) * (1 - b), axes=(0,))


def append_zeros(point: Elements, zeros: int) -> Elements:
    return extend(point, point.shape[0] + zeros) if zeros else point


def evaluate(mle: Elements, point: Elements, *, zeros: int) -> Elements:
    """At the point followed by `zeros` zeros."""
    return eval_at_eq(mle, _eq_table(append_zeros(point, zeros), max(mle.shape[-1], 1)))


def eval_at_eq(mle: Elements, eq: Elements) -> Elements:
    return vecdot(mle, eq[: mle.shape[-1]])


def fix_last_variables(mle: Elements, point: Elements) -> Elements:
    *batch, entries = mle.shape
    segment = max(min(1 << point.shape[0], entries), 1)
    segments = -(-entries // segment)
    whole = extend(mle, segments * segment)
    return vecdot(whole.reshape(*batch, segments, segment), _eq_table(point, segment))


def bind(
    mle: Elements,
    scalar: Elements,
    padding: Elements | None,
    *,
    pairs: int,
    neighbours: bool,
    interpolate: bool,
) -> Elements:
    """Combines the entries in pairs (a, b): neighbours, or else one from each half."""
    whole = extend(mle, 2 * pairs, padding)
    if neighbours:
        a, b = whole[..., 0::2], whole[..., 1::2]
    else:
        a, b = whole[..., :pairs], whole[..., pairs:]
    return a + scalar * (b - a if interpolate else b)
