"""Merkle trees, stored in order: node i of level l is digest (2i + 1) * 2^l - 1."""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.fields.elements import Elements, stack
from jaxfield.poseidon2.kernels import compress, hash
from jaxfield.poseidon2.parameters import Parameters


def place(level: jax.Array | int, node: jax.Array) -> jax.Array:
    return ((2 * node + 1) << level) - 1


def commit(columns: Elements, *, params: Parameters) -> Elements:
    return over_leaves(
        hash.reference(columns.moveaxis(-1, -2), params=params), params=params, kernels=False
    )


def over_leaves(leaves: Elements, *, params: Parameters, kernels: bool) -> Elements:
    """The nodes over these `[..., height, digest]` leaves, and a last digest of zeros."""
    *batch, height, rate = leaves.shape
    zeros = Elements.full(leaves.field, 0, leaves.shape)
    nodes = stack([leaves, zeros], -2).reshape(*batch, 2 * height, rate)
    # Every level is computed at the first one's size, so that XLA compiles one permutation.
    numbers = jnp.arange(height // 2, dtype=np.int32)

    def add_level(nodes: Elements, level: jax.Array) -> tuple[Elements, None]:
        parent = numbers % (height >> level)
        left, right = (nodes[..., place(level - 1, 2 * parent + side), :] for side in (0, 1))
        parents = compress.using(kernels)(left, right, params=params)
        return nodes._map(
            lambda old, new: old.at[..., place(level, parent), :].set(new), parents
        ), None

    levels = jnp.arange(1, height.bit_length(), dtype=np.int32)
    return lax.scan(add_level, nodes, levels)[0] if height > 1 else nodes


def root(nodes: Elements) -> Elements:
    return nodes[..., nodes.shape[-2] // 2 - 1, :]


def open(columns: Elements, nodes: Elements, indices: jax.Array) -> tuple[Elements, Elements]:
    height = columns.shape[-1]
    inside = (indices.astype(np.int32) & height - 1)[..., None]
    levels = jnp.arange(height.bit_length() - 1, dtype=np.int32)
    rows = columns[..., jnp.arange(columns.shape[-2]), inside]
    return rows, nodes[..., place(levels, inside >> levels ^ 1), :]
