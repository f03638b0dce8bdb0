"""Plonky3's trees: matrices of mixed heights, a cap, and one list of siblings for many rows."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield import poseidon2
from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.field import Field
from jaxfield.arrays.integers import Integers, index_array, indices_or_minus_one
from jaxfield.arrays.shapes import concatenate, split_coefficients, where
from jaxfield.fields.conversions import is_reduced
from jaxfield.merkle import kernels, reference
from jaxfield.merkle.arguments import MAX_DEPTH, rows_inside, stated
from jaxfield.poseidon2.parameters import Parameters, elements_for, require_parameters
from jaxfield.runtime.operation import Implementation, Operation
from jaxfield.runtime.sizes import as_shape, count, exact_log2

MAX_INDICES = 2**11  # every two are compared

_is_reduced = Operation(is_reduced)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class MixedTree:
    """A pytree of the committed `matrices`, the `cap` that commits to them, and the nodes below.

    >>> tree = jf.merkle.commit_mixed(jf.poseidon2.PLONKY3_KOALABEAR, [[[1, 2]]], cap_height=1)
    >>> tree.cap.shape
    (2, 8)
    """

    matrices: tuple[FieldArray, ...]
    cap: FieldArray
    nodes: FieldArray  # as in `Tree`, over the tallest matrices alone
    upper: FieldArray | None  # the levels from the first shorter matrix on, one after another


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class MixedOpening:
    """A pytree of each matrix's `rows` [indices, width], and the `siblings` that they all need.

    Only the first `count` siblings are in use, so that the shapes do not depend on the indices.

    >>> tree = jf.merkle.commit_mixed(jf.poseidon2.PLONKY3_KOALABEAR, [[[1, 2]]])
    >>> [int(jf.merkle.open_mixed(tree, indices).count) for indices in ([0, 0], [0, 1])]
    [1, 0]
    """

    rows: tuple[FieldArray, ...]
    siblings: FieldArray
    count: jax.Array


def levels_of(heights: Sequence[int], cap_height: int) -> tuple[list[int], int]:
    """The level at which each matrix enters, counted from the leaves, and that of the cap."""
    if not heights:
        raise ValueError("a tree needs at least one matrix")
    bits = [exact_log2("a height", height, MAX_DEPTH) for height in heights]
    cap_bits = min(count("cap_height", cap_height), max(bits))
    if min(bits) < cap_bits:
        raise ValueError(
            f"a cap of {1 << cap_bits} nodes would leave out a matrix of {min(heights)} rows"
        )
    return [max(bits) - x for x in bits], max(bits) - cap_bits


def _side_by_side(matrices: Sequence[FieldArray], levels: Sequence[int], level: int) -> FieldArray:
    own = [x for x, entry in zip(matrices, levels, strict=True) if entry == level]
    return own[0] if len(own) == 1 else concatenate([*map(split_coefficients, own)])


def commit_mixed(
    params: Parameters,
    matrices: Sequence[Values],
    *,
    cap_height: int = 0,
    implementation: Implementation = None,
) -> MixedTree:
    """One tree over `[width, height]` matrices, whose heights are powers of two.

    A leaf is the hash of one row of all the tallest matrices. Where a level has as many nodes as
    other matrices have rows, a node becomes compress(node, hash(row)). The cap is the level with
    2^cap_height nodes.

    >>> params = jf.poseidon2.PLONKY3_KOALABEAR
    >>> tree = jf.merkle.commit_mixed(params, [[[1, 2]], [[3]]])
    >>> node, row = jf.merkle.commit(params, [[1, 2]]).root, jf.poseidon2.hash(params, [3])
    >>> tree.cap.tolist() == [jf.poseidon2.compress(params, node, row).tolist()]
    True
    """
    arrays = tuple(elements_for(params, x) for x in matrices)
    if any(x.ndim != 2 for x in arrays):
        raise ValueError(
            f"each matrix must have shape [width, height], got {[x.shape for x in arrays]}"
        )
    how: dict[str, Any] = {"implementation": implementation}
    levels, top = levels_of([x.shape[1] for x in arrays], cap_height)
    nodes = kernels.commit(_side_by_side(arrays, levels, 0), params=params, **how)
    first = min(filter(None, levels), default=top + 1)
    layers = [nodes[(1 << first - 1) - 1 :: 1 << first]]
    for level in range(first, top + 1):
        layer = poseidon2.compress(params, layers[-1][::2], layers[-1][1::2], **how)
        if level in levels:
            rows = poseidon2.hash(params, _side_by_side(arrays, levels, level).T, **how)
            layer = poseidon2.compress(params, layer, rows, **how)
        layers.append(layer)
    return MixedTree(arrays, layers[-1], nodes, concatenate(layers[1:]) if layers[1:] else None)


class _Siblings(NamedTuple):
    """For each node of a level: where its sibling comes from."""

    is_listed: jax.Array  # or else it is the node of the index at `partner`
    partner: jax.Array
    rank: jax.Array  # among the level's listed siblings, which are in the order of their nodes
    total: jax.Array


def _siblings_of(nodes: jax.Array) -> _Siblings:
    own, other = nodes[..., :, None], nodes[..., None, :]
    is_partner = own ^ 1 == other
    is_listed = ~is_partner.any(-1)
    counts = is_listed & (
        (own == other).argmax(-1)
        == jnp.arange(nodes.shape[-1]).reshape(*(1,) * (nodes.ndim - 1), -1)
    )
    rank = (counts[..., None, :] & (other < own)).sum(-1, dtype=np.int32)
    return _Siblings(is_listed, is_partner.argmax(-1), rank, counts.sum(-1, dtype=np.int32))


def _checked_count(indices: jax.Array | np.ndarray) -> int:
    if indices.ndim != 1 or not indices.size:
        raise ValueError(f"indices must be a list of at least one, got shape {indices.shape}")
    return count("the number of indices", indices.size, MAX_INDICES)


def open_mixed(tree: MixedTree, indices: Integers) -> MixedOpening:
    """Rows of the tallest matrices, and the rows above them in the others.

    The siblings go up level by level, in the order of their nodes. Those that the rows themselves
    give are left out.

    >>> tree = jf.merkle.commit_mixed(jf.poseidon2.PLONKY3_KOALABEAR, [[[1, 2]], [[3]]])
    >>> [x.tolist() for x in jf.merkle.open_mixed(tree, [1]).rows]
    [[[2]], [[3]]]
    """
    if not isinstance(tree, MixedTree):
        raise TypeError(f"expected the tree that commit_mixed returns, got {type(tree).__name__}")
    rows = rows_inside(indices, len(tree.nodes) // 2)
    _checked_count(rows)
    return _open(tree, rows)


@jax.jit
def _open(tree: MixedTree, indices: jax.Array) -> MixedOpening:
    height = len(tree.nodes) // 2
    entries, top = levels_of([x.shape[1] for x in tree.matrices], len(tree.cap).bit_length() - 1)
    indices = indices.astype(np.int32) & height - 1
    rows = tuple(x[:, indices >> level].T for x, level in zip(tree.matrices, entries, strict=True))
    levels = np.arange(top, dtype=np.int32)[:, None]
    nodes = indices[None] >> levels
    first = min(filter(None, entries), default=top)
    paths = tree.nodes[reference.place(jnp.asarray(levels[:first]), nodes[:first] ^ 1)]
    if tree.upper is not None:
        starts = (2 * height >> first) - (2 * height >> levels[first:].astype(np.int64))
        paths = concatenate([paths, tree.upper[starts.astype(np.int32) + (nodes[first:] ^ 1)]])
    source = _siblings_of(nodes)
    places = (source.total.cumsum() - source.total)[:, None] + source.rank
    places = jnp.where(source.is_listed, places, nodes.size).ravel()

    def listed(plane: jax.Array) -> jax.Array:
        digests = plane.reshape(nodes.size, plane.shape[-1])
        return jnp.zeros_like(digests).at[places].set(digests, mode="drop")

    return MixedOpening(rows, jax.tree.map(listed, paths), source.total.sum(dtype=np.int32))


# The steps of a verifier are compiled apart, so that trees of all depths share them.
@functools.partial(jax.jit, static_argnums=(0, 1))
def _digests(
    params: Parameters, implementation: Implementation, rows: Sequence[FieldArray]
) -> tuple[FieldArray, jax.Array]:
    whole = concatenate([split_coefficients(x.T) for x in rows]).T
    return poseidon2.hash(params, whole, implementation=implementation), _is_reduced(whole).all()


@functools.partial(jax.jit, static_argnums=(0, 1))
def _climb(
    params: Parameters,
    implementation: Implementation,
    siblings: FieldArray,
    digests: FieldArray,
    nodes: jax.Array,
    used: jax.Array,
) -> tuple[FieldArray, jax.Array, jax.Array]:
    """Each row climbs with a whole path of its own, so rows that share a node need no comparing."""
    source = _siblings_of(nodes)
    others = digests[source.partner]
    if siblings.size:
        listed = siblings[jnp.minimum(used + source.rank, len(siblings) - 1)]
        others = where(source.is_listed[:, None], listed, others)
    is_right = (nodes & 1 == 1)[:, None]
    left, right = where(is_right, others, digests), where(is_right, digests, others)
    parents = poseidon2.compress(params, left, right, implementation=implementation)
    return parents, nodes >> 1, used + source.total


@jax.jit
def _reaches(
    cap: FieldArray, digests: FieldArray, nodes: jax.Array, opening: MixedOpening, used: jax.Array
) -> jax.Array:
    uses_all = (used == opening.count) & (used <= len(opening.siblings))
    is_inside = (nodes >= 0).all()
    return (
        (cap[nodes] == digests).all() & is_inside & uses_all & _is_reduced(opening.siblings).all()
    )


def verify_mixed(
    params: Parameters,
    cap: Values,
    shapes: Sequence[tuple[int, int]],
    indices: Integers,
    opening: MixedOpening,
    *,
    cap_height: int = 0,
    fields: Sequence[Field] | None = None,
    implementation: Implementation = None,
) -> jax.Array:
    """Whether `opening` holds the rows at `indices` of matrices with these (width, height) shapes.

    `fields` are those of the matrices, by default the hash's own. A cap or an opening of another
    field or shape raises.

    >>> params = jf.poseidon2.PLONKY3_KOALABEAR
    >>> tree = jf.merkle.commit_mixed(params, [[[1, 2]], [[3]]])
    >>> opening, shapes = jf.merkle.open_mixed(tree, [1]), [(1, 2), (1, 1)]
    >>> [bool(jf.merkle.verify_mixed(params, tree.cap, shapes, [i], opening)) for i in (1, 0)]
    [True, False]
    """
    require_parameters(params)
    sizes = [(width, height) for width, height in map(as_shape, shapes)]
    fields = [params.field] * len(sizes) if fields is None else fields
    if not len(opening.rows) == len(fields) == len(sizes):
        raise ValueError(f"{len(sizes)} shapes need as many fields and matrices of rows")
    levels, top = levels_of([height for _, height in sizes], cap_height)
    height = max(height for _, height in sizes)
    given = indices_or_minus_one(index_array(indices), height)
    nodes = jnp.where(given >> height.bit_length() - 1 == 0, given.astype(np.int32), -1)
    queries = _checked_count(nodes)
    cap = stated("cap", cap, params.field, (height >> top, params.rate))
    siblings = stated(
        "siblings", opening.siblings, params.field, (len(opening.siblings), params.rate)
    )
    if np.shape(opening.count):
        raise ValueError(
            f"the opening's count must be one number, got shape {np.shape(opening.count)}"
        )
    rows = [
        stated("rows", x, field, (queries, width))
        for x, field, (width, _) in zip(opening.rows, fields, sizes, strict=True)
    ]

    def entering(level: int) -> tuple[FieldArray, jax.Array]:
        return _digests(
            params, implementation, [*itertools.compress(rows, (x == level for x in levels))]
        )

    (digests, are_reduced), used = entering(0), np.int32(0)
    for level in range(1, top + 1):
        digests, nodes, used = _climb(params, implementation, siblings, digests, nodes, used)
        if level in levels:
            row, is_reduced = entering(level)
            digests = poseidon2.compress(params, digests, row, implementation=implementation)
            are_reduced &= is_reduced
    return (
        _reaches(cap, digests, nodes, MixedOpening((), siblings, opening.count), used) & are_reduced
    )
