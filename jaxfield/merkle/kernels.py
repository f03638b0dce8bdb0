"""The tree kernel."""

from __future__ import annotations

from jax import lax

from jaxfield.fields.elements import Elements
from jaxfield.merkle import reference
from jaxfield.poseidon2.parameters import Parameters, is_compiled
from jaxfield.runtime.call import call
from jaxfield.runtime.operation import kernel_of
from jaxfield.runtime.sharding import MeshAxes, Split, gather


@kernel_of(
    reference.commit,
    fits=is_compiled,
    places=lambda _, rank, params: [*range(rank - 2), None, rank - 2],
)
def commit(columns: Elements, *, params: Parameters) -> Elements:
    def from_shards(mesh_axes: MeshAxes, shard: Elements) -> list[Elements]:
        """A shard's nodes are its subtree, and then one node of the top."""
        nodes = commit.kernel(shard, params=params)
        roots = gather(nodes[shard.shape[-1] - 1], mesh_axes)
        top = reference.over_leaves(roots, params=params, kernels=True)
        return [
            nodes._map(
                lambda subtree, last: subtree.at[-1].set(last),
                top[2 * lax.axis_index(mesh_axes) + 1],
            )
        ]

    result = params.field, (2 * columns.shape[-1], params.rate)
    return call(
        "merkle_commit",
        [(columns, 2)],
        [result],
        [Split([1], [0], from_shards)],
        set=params._identity,
    )[0]
