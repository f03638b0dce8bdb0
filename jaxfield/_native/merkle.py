"""The tree kernel, and verification on the hashing kernels."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from jax import lax

from jaxfield._native import poseidon2
from jaxfield._native.call import call
from jaxfield._native.sharding import MeshAxes, Split, gather
from jaxfield.reference import merkle as reference
from jaxfield.reference.elements import Elements

if TYPE_CHECKING:
    from jaxfield._poseidon2_parameters import Parameters


def commit(columns: Elements, *, params: Parameters) -> Elements:
    def from_shards(mesh_axes: MeshAxes, shard: Elements) -> list[Elements]:
        """A shard's nodes are its subtree, and then one node of the top."""
        nodes = commit(shard, params=params)
        roots = gather(nodes[shard.shape[-1] - 1], mesh_axes)
        top = reference.over_leaves(roots, params=params, hashing=poseidon2)
        return [
            nodes._map(
                lambda own, last: own.at[-1].set(last), top[2 * lax.axis_index(mesh_axes) + 1]
            )
        ]

    result = params.field, (2 * columns.shape[-1], params.rate)
    return call(
        "merkle_commit", [(columns, 2)], [result], [Split([1], [0], from_shards)], set=params.number
    )[0]


verify = functools.partial(reference.verify, hashing=poseidon2)
commitment = functools.partial(reference.commitment, hashing=poseidon2)
