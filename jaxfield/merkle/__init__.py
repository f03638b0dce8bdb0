"""Merkle trees over the rows of a trace, with SP1's hashing."""

from __future__ import annotations

import dataclasses
import functools

import jax
import numpy as np

from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.field import Field
from jaxfield.arrays.integers import (
    Integers,
    index_array,
    indices_or_minus_one,
)
from jaxfield.merkle import composites, kernels, reference
from jaxfield.merkle.arguments import MAX_DEPTH, rows_inside, stated
from jaxfield.merkle.mixed import MixedOpening, MixedTree, commit_mixed, open_mixed, verify_mixed
from jaxfield.poseidon2.parameters import (
    Parameters,
    elements_for,
    lanes_for,
    require_parameters,
)
from jaxfield.runtime.operation import Implementation, Operation
from jaxfield.runtime.sizes import as_shape, exact_log2

__all__ = [
    "MixedOpening",
    "MixedTree",
    "Opening",
    "Tree",
    "commit",
    "commit_mixed",
    "open",
    "open_mixed",
    "verify",
    "verify_mixed",
]


def _batch_places(operand: int, rank: int) -> range:
    return range(rank - 2 if operand < 2 else 0)


_root = Operation(reference.root, places=_batch_places)
_open = Operation(reference.open, places=_batch_places)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Tree:
    """A pytree of the committed `columns` and all `nodes`.

    Node i of level l, counted from the leaves, is `nodes[(2 * i + 1) * 2**l - 1]`.

    >>> tree = jf.merkle.commit(jf.poseidon2.SP1_KOALABEAR, jf.KoalaBear.arange(8).reshape(2, 4))
    >>> tree.shape, tree.root.tolist() == tree.nodes.tolist()[3]
    ((2, 4), True)
    """

    params: Parameters = dataclasses.field(metadata={"static": True})
    columns: FieldArray
    nodes: FieldArray

    @property
    def shape(self) -> tuple[int, int]:
        """(width, height), as `verify` takes it."""
        return self.columns.shape[-2], self.columns.shape[-1]

    @property
    def root(self) -> FieldArray:
        """The digest at the top."""
        return _root(self.nodes)

    @property
    def commitment(self) -> FieldArray:
        """SP1's compress(root, hash([log2 height, width])). The width counts coefficients."""
        width, height = self.shape
        sizes = width * self.columns.field.degree, height.bit_length() - 1
        return composites.commitment(self.root, sizes=sizes, params=self.params)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Opening:
    """A pytree of `rows` [*indices, width] and `paths` [*indices, depth, digest], leaves first.

    >>> tree = jf.merkle.commit(jf.poseidon2.SP1_KOALABEAR, jf.KoalaBear.arange(8).reshape(2, 4))
    >>> opening = jf.merkle.open(tree, [3])
    >>> opening.rows.tolist(), opening.paths.shape
    ([[3, 7]], (1, 2, 8))
    """

    rows: FieldArray
    paths: FieldArray


def commit(params: Parameters, columns: Values, *, implementation: Implementation = None) -> Tree:
    """The tree over `[..., width, height]` whose leaf i is the hash of `columns[..., :, i]`.

    A node is compress(left, right) of its children. The height is a power of two.

    >>> params = jf.poseidon2.SP1_KOALABEAR
    >>> tree = jf.merkle.commit(params, jf.KoalaBear([[1, 2], [3, 4]]))
    >>> left, right = jf.poseidon2.hash(params, [1, 3]), jf.poseidon2.hash(params, [2, 4])
    >>> tree.root.tolist() == jf.poseidon2.compress(params, left, right).tolist()
    True
    """
    columns = elements_for(params, columns)
    if columns.ndim < 2:
        raise ValueError(f"columns must have shape [..., width, height], got {columns.shape}")
    exact_log2("the height", columns.shape[-1], MAX_DEPTH)
    return Tree(
        params, columns, kernels.commit(columns, params=params, implementation=implementation)
    )


def open(tree: Tree, indices: Integers) -> Opening:
    """The rows at `indices`, which may be traced and may repeat, with their siblings.

    A concrete index outside the tree raises. A traced one gives an opening that `verify` rejects.

    >>> tree = jf.merkle.commit(jf.poseidon2.SP1_KOALABEAR, jf.KoalaBear.arange(8).reshape(2, 4))
    >>> jf.merkle.open(tree, [3, 0]).rows.tolist()
    [[3, 7], [0, 4]]
    """
    if not isinstance(tree, Tree):
        raise TypeError(f"expected the Tree that commit returns, got {type(tree).__name__}")
    return Opening(*_open(tree.columns, tree.nodes, rows_inside(indices, tree.shape[1])))


def verify(
    params: Parameters,
    root: Values,
    shape: tuple[int, ...],
    indices: Integers,
    opening: Opening,
    *,
    field: Field | None = None,
    is_commitment: bool = False,
    implementation: Implementation = None,
) -> jax.Array:
    """Whether `opening` holds the rows at `indices` of a (width, height) tree with this root.

    The answer is one boolean for each root. `field` is that of the committed columns, by default
    the hash's own. An opening of another field or shape raises. With `is_commitment`, `root` is
    the tree's `commitment`.

    >>> params = jf.poseidon2.SP1_KOALABEAR
    >>> tree = jf.merkle.commit(params, jf.KoalaBear.arange(8).reshape(2, 4))
    >>> opening = jf.merkle.open(tree, [3])
    >>> [bool(jf.merkle.verify(params, tree.root, (2, 4), [i], opening)) for i in (3, 2, 7)]
    [True, False, False]
    """
    require_parameters(params)
    root, shape = lanes_for(params, "root", root, params.rate), as_shape(shape)
    if len(shape) != 2:
        raise ValueError(f"shape must be (width, height), got {shape}")
    depth = exact_log2("the height", shape[1], MAX_DEPTH)
    field = params.field if field is None else field
    if getattr(field, "base", None) is not params.field:
        raise TypeError(f"{params} hashes {params.field} and its extensions, got field={field!r}")
    indices = indices_or_minus_one(index_array(indices), shape[1])
    leading = root.shape[:-1] + indices.shape
    if 0 in leading:
        raise ValueError("there is nothing to verify: it takes at least one root and one index")
    rows = stated("rows", opening.rows, field, (*leading, shape[0]))
    paths = stated("paths", opening.paths, params.field, (*leading, depth, params.rate))
    check = functools.partial(
        composites.verify, root, indices, rows, paths, params=params, implementation=implementation
    )
    accepted = check(is_commitment=bool(is_commitment))
    is_refused = not isinstance(accepted, jax.core.Tracer) and not np.any(np.asarray(accepted))
    if is_refused and not is_commitment and check(is_commitment=True).all():
        raise ValueError("that is the tree's commitment, not its root. Pass is_commitment=True.")
    return accepted
