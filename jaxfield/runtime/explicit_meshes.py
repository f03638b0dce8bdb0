"""On a mesh with explicit axes, an operation runs with automatic ones and names its results' types.

Any choice of types is correct. A poor one only moves data.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.sharding import PartitionSpec

from jaxfield.fields.planes import Planes, Shape

# For each axis of operand `index`, with this rank, the axis of the result that it becomes, or None.
Places = Callable[..., Sequence[int | None]]


def with_automatic_axes(
    function: Callable[..., Any], operands: Sequence[Any], places: Places | None
) -> Any:
    arrays = jax.tree.leaves(operands, is_leaf=lambda x: isinstance(x, Planes))
    types = [jax.typeof(jax.tree.leaves(x)[0]) for x in arrays]
    meshes = [t.sharding.mesh for t in types] + [jax.sharding.get_abstract_mesh()]
    mesh = next((mesh for mesh in meshes if mesh.explicit_axes), None)
    if mesh is None:
        return function(*operands)

    def spec_of(result: Any) -> PartitionSpec:
        spec: list[Any] = [None] * result.ndim
        taken: set[str] = set()
        for index, array_type in sorted(enumerate(types), key=lambda item: -item[1].size):
            targets = (
                places(index, array_type.ndim)
                if places
                else _guess_places(array_type.shape, result.shape)
            )
            for entry, target in zip(array_type.sharding.spec, targets, strict=False):
                names = {entry} if isinstance(entry, str) else set(entry or ())
                shards = math.prod(mesh.shape[name] for name in names)
                if target is not None and not (
                    spec[target] or names & taken or result.shape[target] % shards
                ):
                    spec[target] = entry
                    taken |= names
        return PartitionSpec(*spec)

    with jax.sharding.use_abstract_mesh(mesh):
        anywhere = jax.sharding.auto_axes(
            function, axes=mesh.explicit_axes, out_sharding=PartitionSpec()
        )
        specs = jax.tree.map(spec_of, jax.eval_shape(anywhere, *operands))
        return jax.sharding.auto_axes(function, axes=mesh.explicit_axes, out_sharding=specs)(
            *operands
        )


def _guess_places(operand: Shape, result: Shape) -> list[int | None]:
    """Leading axes are a batch, or else the operand was broadcast."""
    if len(operand) < len(result) and operand != result[: len(operand)]:
        extra = len(result) - len(operand)
        return [k + extra if n == result[k + extra] else None for k, n in enumerate(operand)]
    last = len(operand) - 1
    return [
        k if k < len(result) and (n == result[k] or k == last == len(result) - 1) else None
        for k, n in enumerate(operand)
    ]
