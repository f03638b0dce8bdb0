"""Running sums and products."""

from __future__ import annotations

import operator

import jax.numpy as jnp
from jax import lax

from jaxfield.fields.elements import Elements, concatenate

_BLOCK = 64


def scan(x: Elements, *, axis: int, product: bool, exclusive: bool, reverse: bool) -> Elements:
    """Steps through blocks side by side, then joins them by a scan of their totals."""
    combine = operator.mul if product else operator.add

    def before_each(x: Elements) -> Elements:
        """The exclusive scan along the first axis."""
        length, *rest = x.shape
        if length <= _BLOCK:
            identity = Elements.full(x.field, product, tuple(rest)).varying_like(x)
            return lax.scan(lambda total, item: (combine(total, item), total), identity, x)[1]
        padding = Elements.full(x.field, product, (-length % _BLOCK, *rest))
        blocks = concatenate([x, padding], 0).reshape(-(-length // _BLOCK), _BLOCK, *rest)
        within = before_each(blocks.moveaxis(1, 0)).moveaxis(0, 1)
        starts = before_each(combine(within[:, -1], blocks[:, -1]))
        joined = combine(starts[:, None], within)
        return joined.reshape(length + padding.shape[0], *rest)[:length]

    def in_scan_order(x: Elements) -> Elements:
        return x._map(lambda plane: jnp.flip(plane, 0)) if reverse else x

    items = in_scan_order(x.moveaxis(axis, 0))
    result = before_each(items) if exclusive else combine(before_each(items), items)
    return in_scan_order(result).moveaxis(0, axis)
