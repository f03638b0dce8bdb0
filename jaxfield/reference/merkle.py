"""Merkle trees, stored in order: node i of level l is digest (2i + 1) * 2^l - 1."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.reference import poseidon2
from jaxfield.reference.conversions import is_reduced
from jaxfield.reference.elements import Elements, stack, where
from jaxfield.reference.elementwise import equal

if TYPE_CHECKING:
    from jaxfield._poseidon2_parameters import Parameters


def place(level: jax.Array | int, node: jax.Array) -> jax.Array:
    return ((2 * node + 1) << level) - 1


def commit(columns: Elements, *, params: Parameters) -> Elements:
    return over_leaves(poseidon2.hash(columns.moveaxis(-1, -2), params=params), params=params)


def over_leaves(
    leaves: Elements, *, params: Parameters, hashing: ModuleType = poseidon2
) -> Elements:
    """The nodes over these `[..., height, digest]` leaves, and a last digest of zeros."""
    *batch, height, rate = leaves.shape
    zeros = Elements.full(leaves.field, 0, leaves.shape)
    nodes = stack([leaves, zeros], -2).reshape(*batch, 2 * height, rate)
    # Every level is computed at the first one's size, so that XLA compiles one permutation.
    numbers = jnp.arange(height // 2, dtype=np.int32)

    def add_level(nodes: Elements, level: jax.Array) -> tuple[Elements, None]:
        own = numbers % (height >> level)
        left, right = (nodes[..., place(level - 1, 2 * own + side), :] for side in (0, 1))
        parents = hashing.compress(left, right, params=params)
        return nodes._map(
            lambda old, new: old.at[..., place(level, own), :].set(new), parents
        ), None

    levels = jnp.arange(1, height.bit_length(), dtype=np.int32)
    return lax.scan(add_level, nodes, levels)[0] if height > 1 else nodes


def root(nodes: Elements) -> Elements:
    return nodes[..., nodes.shape[-2] // 2 - 1, :]


def commitment(
    root: Elements, *, sizes: tuple[int, int], params: Parameters, hashing: ModuleType = poseidon2
) -> Elements:
    """`sizes` are the width in coefficients, and the depth."""
    shape = hashing.hash(Elements.constant(params.field, sizes[::-1]), params=params)
    return hashing.compress(root, shape, params=params)


def open(columns: Elements, nodes: Elements, indices: jax.Array) -> tuple[Elements, Elements]:
    height = columns.shape[-1]
    inside = (indices.astype(np.int32) & height - 1)[..., None]
    levels = jnp.arange(height.bit_length() - 1, dtype=np.int32)
    rows = columns[..., jnp.arange(columns.shape[-2]), inside]
    return rows, nodes[..., place(levels, inside >> levels ^ 1), :]


def verify(
    root: Elements,
    indices: jax.Array,
    rows: Elements,
    paths: Elements,
    *,
    params: Parameters,
    is_commitment: bool,
    hashing: ModuleType = poseidon2,
) -> jax.Array:
    def climb(state: tuple[Elements, jax.Array], sibling: Elements) -> tuple[tuple, None]:
        digest, node = state
        is_right = (node & 1 == 1)[..., None]
        left, right = where(is_right, sibling, digest), where(is_right, digest, sibling)
        return (hashing.compress(left, right, params=params), node >> 1), None

    start = hashing.hash(rows, params=params), indices
    (top, node), _ = lax.scan(climb, start, paths.moveaxis(-2, 0))
    if is_commitment:
        sizes = rows.shape[-1] * rows.field.degree, paths.shape[-2]
        top = commitment(top, sizes=sizes, params=params, hashing=hashing)
    roots = root.reshape(*root.shape[:-1], *(1,) * indices.ndim, params.rate)
    # Only an index inside the tree has climbed to node 0.
    accepted = equal(top, roots).all(-1) & (node == 0)
    accepted &= is_reduced(rows).all(-1) & is_reduced(paths).all((-2, -1))
    return accepted.all(tuple(range(root.ndim - 1, accepted.ndim)))
