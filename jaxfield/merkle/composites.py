"""What a verifier does with a tree, on the hashing kernels."""

from __future__ import annotations

import jax
from jax import lax

from jaxfield.arrays.elementwise.reference import equal
from jaxfield.fields.conversions import is_reduced
from jaxfield.fields.elements import Elements, where
from jaxfield.poseidon2.kernels import compress, hash
from jaxfield.poseidon2.parameters import Parameters, is_compiled
from jaxfield.runtime.operation import composite


@composite(fits=is_compiled)
def commitment(
    root: Elements, *, sizes: tuple[int, int], params: Parameters, kernels: bool
) -> Elements:
    """`sizes` are the width in coefficients, and the depth."""
    shape = hash.using(kernels)(Elements.constant(params.field, sizes[::-1]), params=params)
    return compress.using(kernels)(root, shape, params=params)


@composite(fits=is_compiled)
def verify(
    root: Elements,
    indices: jax.Array,
    rows: Elements,
    paths: Elements,
    *,
    params: Parameters,
    is_commitment: bool,
    kernels: bool,
) -> jax.Array:
    def climb(state: tuple[Elements, jax.Array], sibling: Elements) -> tuple[tuple, None]:
        digest, node = state
        is_right = (node & 1 == 1)[..., None]
        left, right = where(is_right, sibling, digest), where(is_right, digest, sibling)
        return (compress.using(kernels)(left, right, params=params), node >> 1), None

    top, node = hash.using(kernels)(rows, params=params), indices
    if paths.shape[-2]:
        (top, node), _ = lax.scan(climb, (top, node), paths.moveaxis(-2, 0))
    if is_commitment:
        sizes = rows.shape[-1] * rows.field.degree, paths.shape[-2]
        top = commitment.using(kernels)(top, sizes=sizes, params=params)
    roots = root.reshape(*root.shape[:-1], *(1,) * indices.ndim, params.rate)
    # Only an index inside the tree has climbed to node 0.
    accepted = equal(top, roots).all(-1) & (node == 0)
    accepted &= is_reduced(rows).all(-1) & is_reduced(paths).all((-2, -1))
    return accepted.all(tuple(range(root.ndim - 1, accepted.ndim)))
