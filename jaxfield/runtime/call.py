"""The one way into a kernel. ffi/runtime/call.h is the other end."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpy.typing as npt
from jax.custom_batching import custom_vmap

from jaxfield.fields.description import FieldDescription
from jaxfield.fields.elements import Elements, Planar, varying_like
from jaxfield.fields.planes import Shape, shape_of
from jaxfield.runtime import modules, platforms
from jaxfield.runtime.deferred import deferred
from jaxfield.runtime.sharding import Partitioned, Split, may_be_sharded

# An array, and how many of its last axes are the kernel's own. The axes before are batch axes.
# A tuple of plain arrays of one shape counts as one array.
Operand = tuple[Planar, int]
# A field, a dtype or a tuple of dtypes, and the shape after the batch axes.
Result = tuple["FieldDescription | np.dtype | tuple[np.dtype, ...]", Shape]

_MAX_BROADCAST_RUNS = modules.limit("max_broadcast_runs")


class Code(NamedTuple):
    """Words that become a kernel's first operand, and further attributes."""

    words: np.ndarray
    attributes: Mapping[str, npt.ArrayLike]


def _numbers(attributes: Mapping[str, npt.ArrayLike]) -> dict[str, np.ndarray]:
    return {name: np.array(value, np.int64, ndmin=1) for name, value in attributes.items()}


def call(
    kernel: str,
    operands: Sequence[Operand],
    results: Sequence[Result],
    splits: Sequence[Split] = (),
    code: Mapping[str, Callable[[int], Code]] | None = None,
    **attributes: Any,
) -> list[Any]:
    """Runs `kernel` once over the batch axes of all operands, which broadcast without a copy.

    An attribute is an integer or a sequence of them. A kernel that runs a program gets its `code`
    from a function for each platform, which is given the number of rows in the batch.
    """
    arrays, ranks = zip(*operands, strict=True)
    return _Call(kernel, ranks, tuple(results), splits, code, _numbers(attributes)).batchable(
        *arrays
    )


@dataclasses.dataclass(frozen=True, eq=False)
class _Call:
    kernel: str
    core_ranks: tuple[int, ...]
    results: tuple[Result, ...]
    splits: Sequence[Split]
    code: Mapping[str, Callable[[int], Code]] | None
    attributes: dict[str, np.ndarray]

    def batchable(self, *arrays: Planar) -> list[Any]:
        function = over_whole_batch(lambda *arrays: self._shardable(self._with_few_runs(arrays)))
        return function(*self._with_equal_batch_ranks(arrays))

    def _batch_shapes(self, arrays: Sequence[Planar]) -> list[Shape]:
        pairs = zip(map(shape_of, arrays), self.core_ranks, strict=True)
        return [shape[: len(shape) - rank] for shape, rank in pairs]

    def _with_equal_batch_ranks(self, arrays: Sequence[Planar]) -> list[Any]:
        shapes = self._batch_shapes(arrays)
        rank = max(map(len, shapes))
        return [
            _with_batch(x, actual, (1,) * (rank - len(actual)) + actual)
            for x, actual in zip(arrays, shapes, strict=True)
        ]

    def _with_few_runs(self, arrays: Sequence[Planar]) -> tuple[Planar, ...]:
        shapes = self._batch_shapes(arrays)
        batch = np.broadcast_shapes(*shapes)
        return tuple(
            _with_batch(x, actual, batch) if _count_runs(actual, batch) > _MAX_BROADCAST_RUNS else x
            for x, actual in zip(arrays, shapes, strict=True)
        )

    def _shardable(self, arrays: Sequence[Planar]) -> Sequence[Planar]:
        shapes = [shape for _, shape in self.results]
        if may_be_sharded():
            numbers = {name: value.tobytes() for name, value in self.attributes.items()}
            known = [split.depends_on for split in self.splits]
            identity = repr((self.kernel, numbers, known, self.results, jax.tree.structure(arrays)))
            results = Partitioned(self._on_each_platform, shapes, self.splits, identity)(arrays)
        else:
            results = self._on_each_platform(arrays, shapes)
        return varying_like(results, arrays)

    def _on_each_platform(self, arrays: Sequence[Planar], shapes: Sequence[Shape]) -> list[Any]:
        """Sizes the scratch from the shapes it is given, so it also serves one shard."""
        batch = np.broadcast_shapes(*self._batch_shapes(arrays))
        outputs = [
            _describe(kind, batch + shape)
            for (kind, _), shape in zip(self.results, shapes, strict=True)
        ]
        result_types, structure = jax.tree.flatten(outputs)
        if all(result.size == 0 for result in result_types):
            return jax.tree.map(lambda result: jnp.zeros(result.shape, result.dtype), outputs)

        buffers = jax.tree.leaves(varying_like(arrays, arrays))
        result_ranks = [len(shape) for _, shape in self.results]
        inputs = " ".join(map(_token, arrays, self.core_ranks))
        signature = f"{inputs} -> {' '.join(map(_token, outputs, result_ranks))}"

        def run(platform: str, *buffers: jax.Array) -> Sequence[jax.Array]:
            tokens, attributes = [self.kernel, signature], self.attributes
            if self.code is not None:
                words, more = self.code[platform](math.prod(batch))
                first = varying_like(jnp.asarray(words.reshape(*(1 for _ in batch), -1)), buffers)
                buffers, attributes = (first, *buffers), attributes | _numbers(more)
                tokens.insert(1, "plain1:1")
            return _ffi_call(platform, tokens, buffers, result_types, attributes)

        branches: dict[str, Callable[..., Sequence[jax.Array]]] = {
            name: functools.partial(run, name) for name in platforms.with_kernels()
        }
        if self.code is not None:
            branches = {n: deferred(f, result_types) for n, f in branches.items() if n in self.code}
        return jax.tree.unflatten(structure, platforms.by_platform(branches, *buffers))


def _ffi_call(
    platform: str,
    tokens: Sequence[str],
    buffers: Sequence[jax.Array],
    results: Sequence[jax.ShapeDtypeStruct],
    attributes: dict[str, np.ndarray],
) -> Sequence[jax.Array]:
    module, signature = modules.BUILT[platform], " ".join(tokens)
    arrays: list[Any] = [*buffers, *results]
    layout = [(x.shape, x.dtype.itemsize) for x in arrays]
    numbers = [(name, value.tolist()) for name, value in attributes.items()]
    scratch = jax.ShapeDtypeStruct((module.scratch_bytes(signature, layout, numbers),), np.uint8)
    run = jax.ffi.ffi_call(f"jaxfield_{tokens[0]}", [*results, scratch])
    return run(*buffers, signature=signature, revision=np.int64(module.revision), **attributes)[:-1]


def over_whole_batch(function: Callable[..., Any]) -> Callable[..., Any]:
    """Under `vmap`, `function` gets the mapped axis as one more batch axis, in a single call.

    Its arguments have equally many batch axes, which broadcast.
    """
    batchable = custom_vmap(function)

    @batchable.def_vmap
    def with_mapped_axis(size: int, mapped: list[Any], *arrays: Planar) -> tuple[Any, Any]:
        outputs = batchable(*map(functools.partial(_with_leading_axis, size), arrays, mapped))
        return outputs, jax.tree.map(lambda _: True, outputs)

    return batchable


def _with_batch(x: Planar, actual: Shape, batch: Shape) -> Planar:
    return jax.tree.map(
        lambda plane: jnp.broadcast_to(plane, batch + plane.shape[len(actual) :]), x
    )


def _with_leading_axis(size: int, x: Planar, mapped: object) -> Planar:
    # Some planes may be unmapped in a mapped array: the zeros of an embedding, for one.
    length = size if any(jax.tree.leaves(mapped)) else 1
    return jax.tree.map(
        lambda plane, has_axis: plane if has_axis else jax.lax.broadcast(plane, (length,)),
        x,
        mapped,
    )


def _count_runs(actual: Shape, batch: Shape) -> int:
    """The number of groups of neighbouring axes that `actual` is not broadcast along."""
    pattern = "".join("x" if a == b else " " for a, b in zip(actual, batch, strict=True) if b != 1)
    return len(pattern.split())


def _describe(kind: Any, shape: Shape) -> Any:
    if isinstance(kind, FieldDescription):
        plane: Any = jax.ShapeDtypeStruct(shape, np.uint32)
        return Elements(kind, (plane,) * kind.words)
    return jax.tree.map(lambda dtype: jax.ShapeDtypeStruct(shape, dtype), kind)


def _token(x: Planar, core_rank: int) -> str:
    kind = (
        x.field.name
        if isinstance(x, Elements) and x.field.is_builtin
        else f"plain{len(jax.tree.leaves(x))}"
    )
    return f"{kind}:{core_rank}"
