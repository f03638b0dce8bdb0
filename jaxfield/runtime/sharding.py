"""The sharding rule of every kernel call: each device runs the kernel on its own shard."""

from __future__ import annotations

import contextvars
import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax import lax
from jax.sharding import AxisType, NamedSharding, PartitionSpec

from jaxfield.fields.elements import Planar
from jaxfield.fields.planes import Shape, shape_of

type MeshAxes = Any  # an entry of a PartitionSpec: a name, a tuple of names or None

_is_local = contextvars.ContextVar("is_local", default=False)


@dataclasses.dataclass(frozen=True)
class Split:
    """One of a kernel's own axes that may be sharded too. Any other is gathered first.

    `operands` and `results` give its place among each array's own axes, or None where every device
    has all of the array. `run(mesh_axes, *shards)` gives the results of one batch row; without
    it the kernel just runs on the shards. `allows` is asked about the length of the first shard.
    `depends_on` is whatever `run` knows beyond the call's shapes and attributes.
    """

    operands: Sequence[int | None]
    results: Sequence[int | None]
    run: Callable[..., Sequence[Planar]] | None = None
    allows: Callable[[int], bool] = lambda _: True
    depends_on: object = None


def gather[Tree](x: Tree, mesh_axes: MeshAxes, axis: int = 0) -> Tree:
    """Every shard's `x`, stacked on a new axis."""
    return jax.tree.map(lambda plane: lax.all_gather(plane, mesh_axes, axis=axis), x)


def may_be_sharded() -> bool:
    mesh = jax.sharding.get_abstract_mesh()
    all_manual = not mesh.empty and set(mesh.axis_types) == {AxisType.Manual}
    return jax.device_count() > 1 and not all_manual and not _is_local.get()


@dataclasses.dataclass(frozen=True)
class Partitioned:
    """`run(operands, result_shapes)` on whole arrays or on shards. Batch ranks are equal."""

    run: Callable[[Sequence[Planar], Sequence[Shape]], Sequence[Planar]]
    result_shapes: Sequence[Shape]
    splits: Sequence[Split]
    identity: str  # with the operands' shapes, it decides what `run` and `splits` do

    def __call__(self, operands: Sequence[Planar]) -> Sequence[Planar]:
        from jaxfield.runtime.partitioning import storable_partitioning  # only for several devices

        def whole(*operands: Planar) -> Sequence[Planar]:
            return self.run(operands, self.result_shapes)

        results = jax.eval_shape(whole, *operands)
        rule, sizes = self._rule(operands, results)
        function = storable_partitioning(whole, self._partition, self.identity, rule, sizes)
        return function(*operands)

    def _rule(
        self, operands: Sequence[Planar], results: Sequence[Planar]
    ) -> tuple[str, dict[str, int]]:
        """Names the axes that XLA should shard alike. `_partition` has the last word."""
        arrays = [*operands, *results]
        batch = shape_of(results[0])[: len(shape_of(results[0])) - len(self.result_shapes[0])]
        names = [
            [
                f"b{k}" if k < len(batch) and n == batch[k] else f"own{i}_{k}"
                for k, n in enumerate(shape_of(x))
            ]
            for i, x in enumerate(arrays)
        ]
        sizes: dict[str, int] = {}
        for number, split in enumerate(self.splits):
            places = [
                (i, len(batch) + k)
                for i, k in enumerate([*split.operands, *split.results])
                if k is not None
            ]
            lengths = [shape_of(arrays[i])[k] for i, k in places]
            common = math.gcd(*lengths)
            for (i, k), length in zip(places, lengths, strict=True) if common > 1 else ():
                names[i][k] = f"s{number}" if length == common else f"(s{number} rest{number}_{i})"
                if length != common:
                    sizes[f"rest{number}_{i}"] = length // common
            if common > 1 and common not in lengths:
                sizes[f"s{number}"] = common
        by_plane = [
            [" ".join(axes)] * len(jax.tree.leaves(x))
            for axes, x in zip(names, arrays, strict=True)
        ]
        sides = by_plane[: len(operands)], by_plane[len(operands) :]
        return " -> ".join(
            ", ".join(plane for array in side for plane in array) for side in sides
        ), sizes

    def _partition(
        self, mesh: jax.sharding.Mesh, operands: Sequence[Planar], results: Sequence[Planar]
    ) -> tuple[Any, ...]:
        rank = len(shape_of(results[0])) - len(self.result_shapes[0])
        batch = shape_of(results[0])[:rank]
        taken: set[str] = set()

        def claim(arrays: Sequence[Planar], axis: int, allows: Callable[[int], bool]) -> MeshAxes:
            """The mesh axes that shard `axis` of the first array where they are free and even."""
            for plane in jax.tree.leaves(arrays):
                spec = getattr(plane.sharding, "spec", ())
                entry = spec[axis] if axis < len(spec) else None
                names = {entry} if isinstance(entry, str) else set(entry or ())
                length, extra = divmod(plane.shape[axis], _shards(mesh, entry))
                if (
                    _shards(mesh, entry) > 1
                    and not names & taken
                    and not extra
                    and length
                    and allows(length)
                ):
                    taken.update(names)
                    return entry
            return None

        by_size = sorted(operands, key=lambda x: -math.prod(shape_of(x)))
        batch_spec = [claim(by_size, k, lambda _: True) for k in range(rank)]
        split, cut = Split([None] * len(operands), [None] * len(results)), None
        for candidate in self.splits:
            index = next(i for i, k in enumerate(candidate.operands) if k is not None)
            if cut := claim(
                [operands[index]], rank + (candidate.operands[index] or 0), candidate.allows
            ):
                split = candidate
                break

        def sharded(x: Planar, split_axis: int | None) -> Any:
            shape = shape_of(x)
            spec = [
                entry if n == full else None
                for entry, n, full in zip(batch_spec, shape, batch, strict=False)
            ]
            spec += [cut if k == split_axis else None for k in range(len(shape) - rank)]
            return jax.tree.map(lambda _: NamedSharding(mesh, PartitionSpec(*spec)), x)

        shapes = [
            tuple(n // _shards(mesh, cut) if k == split_axis else n for k, n in enumerate(shape))
            for shape, split_axis in zip(self.result_shapes, split.results, strict=True)
        ]

        def on_shards(*shards: Planar) -> Sequence[Planar]:
            token = _is_local.set(True)
            try:
                # This is traced under the caller's mesh, but works on the shards of one device.
                with jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), ())):
                    if split.run is None:
                        return self.run(shards, shapes)
                    return list(_over_batch(functools.partial(split.run, cut), shards, rank))
            finally:
                _is_local.reset(token)

        return (
            mesh,
            on_shards,
            list(map(sharded, results, split.results)),
            tuple(map(sharded, operands, split.operands)),
        )


def _shards(mesh: jax.sharding.Mesh, entry: MeshAxes) -> int:
    return math.prod(
        mesh.shape[name] for name in ([entry] if isinstance(entry, str) else entry or ())
    )


def _over_batch(function: Callable[..., Any], operands: Sequence[Planar], rank: int) -> Any:
    if rank == 0:
        return function(*operands)
    lengths = [shape_of(x)[0] for x in operands]
    axes = [0 if n == max(lengths) else None for n in lengths]
    operands = [
        x if axis == 0 else jax.tree.map(lambda plane: plane[0], x)
        for x, axis in zip(operands, axes, strict=True)
    ]
    return jax.vmap(lambda *row: _over_batch(function, row, rank - 1), axes)(*operands)
