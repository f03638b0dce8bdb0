"""The prover of the FRI commitment."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp

from jaxfield import merkle, poly
from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.elementwise import inverse
from jaxfield.arrays.reductions import powers, vecdot
from jaxfield.arrays.shapes import concatenate, stack
from jaxfield.challenger import Challenger
from jaxfield.fields.planes import Shape
from jaxfield.fri.layout import Layout, Matrix, Parameters, Proof, checked_point
from jaxfield.merkle import MixedOpening, MixedTree
from jaxfield.poseidon2.parameters import elements_for
from jaxfield.programs.fusion import fuse
from jaxfield.runtime.operation import Implementation
from jaxfield.runtime.sizes import exact_log2

type Salts = Callable[[Shape], FieldArray]


def _tree(
    parameters: Parameters, matrices: Sequence[FieldArray], salts: Salts | None, **how: Any
) -> MixedTree:
    if (salts is None) != (parameters.salt_size == 0):
        raise TypeError("pass salts= exactly if the parameters have a salt_size")
    if salts:
        matrices = [y for x in matrices for y in (x, salts((parameters.salt_size, x.shape[1])))]
    return merkle.commit_mixed(parameters.params, matrices, cap_height=parameters.cap_height, **how)


def extended_matrices(parameters: Parameters, tree: MixedTree) -> tuple[FieldArray, ...]:
    return tree.matrices[:: 1 + bool(parameters.salt_size)]


def commit(
    parameters: Parameters,
    matrices: Sequence[Values],
    *,
    are_coefficients: bool = False,
    salts: Salts | None = None,
    implementation: Implementation = None,
) -> MixedTree:
    """A tree over polynomials, which are given as `[columns, n]` values on a subgroup.

    Its `cap` is the commitment. Its `matrices` hold the values on the extended domain, shifted by
    the field's generator, in bit-reversed order. `salts(shape)` must give fresh secret elements.

    >>> parameters = jf.fri.Parameters(jf.poseidon2.PLONKY3_KOALABEAR, log_blowup=1, num_queries=2)
    >>> jf.fri.commit(parameters, [[[5, 1]]], are_coefficients=True).matrices[0][0, :2]
    KoalaBear([8, 2])
    """
    field, extended = parameters.params.field, []
    for x in (elements_for(parameters.params, matrix) for matrix in matrices):
        if x.ndim != 2 or x.field is not field:
            raise ValueError(
                f"a matrix is [columns, n] in {field}, got shape {x.shape} in {x.field}"
            )
        extend: Callable[..., FieldArray] = poly.ntt if are_coefficients else poly.lde
        options = {"shift": field.generator, "output_order": "bit_reversed"}
        extended.append(
            extend(x, log_blowup=parameters.log_blowup, implementation=implementation, **options)
        )
    return _tree(parameters, extended, salts, implementation=implementation)


def domain(parameters: Parameters, size: int, **how: Any) -> FieldArray:
    """The points of an extended matrix's first `size` rows."""
    field = parameters.params.field
    return poly.bit_reverse(powers(field.root_of_unity(size), size, **how), **how) * field.generator


def _reduced(
    parameters: Parameters,
    claims: Sequence[tuple[FieldArray, Sequence[FieldArray], FieldArray]],
    alpha: FieldArray,
    **how: Any,
) -> FieldArray:
    """Of the (matrix, points, values) of one height: the sum of alpha^k (f(z) - f(x)) / (z - x)."""
    xs = domain(parameters, claims[0][0].shape[1], **how)
    weights = powers(alpha, max(len(matrix) for matrix, _, _ in claims) + 1, **how)
    # For each point, the numerator is a constant less a sum of columns.
    numerators: dict[int, tuple[FieldArray, list[tuple[FieldArray, ...]]]] = {}
    offset = weights[0]
    for matrix, points, values in claims:
        own = weights[: len(matrix)]
        combined, at_points = vecdot(matrix, own, axis=0, **how), vecdot(values, own, **how)
        for k, z in enumerate(points):
            numerators.setdefault(id(z), (z, []))[1].append((offset, at_points[k], combined))
            offset = offset * weights[len(matrix)]
    total = None
    add_term = fuse(
        lambda total, scale, value, at_x, over: total + (value - at_x) * scale * over, **how
    )
    for z, terms in numerators.values():
        over = inverse(z - xs, **how)
        for term in terms:
            total = add_term(alpha.field.zeros() if total is None else total, *term, over)
    assert total is not None
    return total


def _without_own_entries(opening: MixedOpening, own: Any) -> MixedOpening:
    rows, *salts = opening.rows
    others = jnp.arange(rows.shape[1] - 1)[None]
    kept = rows[jnp.arange(len(rows))[:, None], others + (others >= own[:, None])]
    return dataclasses.replace(opening, rows=(kept, *salts))


def open(
    parameters: Parameters,
    trees: Sequence[MixedTree],
    points: Sequence[Sequence[Sequence[Values]]],
    challenger: Challenger,
    *,
    salts: Salts | None = None,
    implementation: Implementation = None,
) -> tuple[Challenger, list[list[FieldArray]], Proof]:
    """Each matrix's `[points, columns]` values, and a proof of them all.

    `points[tree][matrix]` lists points outside the extended domain. First observe the caps, and
    draw the points from the challenger.

    >>> parameters = jf.fri.Parameters(jf.poseidon2.PLONKY3_KOALABEAR, log_blowup=1, num_queries=2)
    >>> tree = jf.fri.commit(parameters, [[[5, 1]]], are_coefficients=True)
    >>> c = jf.Challenger(parameters.params).observe(tree.cap)
    >>> jf.fri.open(parameters, [tree], [[[10]]], c)[1][0][0].tolist()
    [[[15, 0, 0, 0]]]
    """
    how: dict[str, Any] = {"implementation": implementation}
    field, blowup, c = parameters.challenge_field, parameters.log_blowup, challenger
    point = functools.partial(checked_point, parameters)
    opened = [
        [
            (x, [*map(point, zs)])
            for x, zs in zip(extended_matrices(parameters, tree), own, strict=True)
        ]
        for tree, own in zip(trees, points, strict=True)
    ]
    shapes = [
        [
            Matrix(len(x), exact_log2("a height", x.shape[1] >> blowup, 32), len(zs))
            for x, zs in tree
        ]
        for tree in opened
    ]
    layout = Layout(parameters, shapes)

    def evaluate(x: FieldArray, zs: Sequence[FieldArray]) -> FieldArray:
        coset = x[:, : x.shape[1] >> blowup]
        return poly.barycentric(
            coset, stack(zs)[:, None], field.generator, order="bit_reversed", **how
        )

    values = [[evaluate(*claim) for claim in tree] for tree in opened]
    claims = [
        (*x, y)
        for tree, own in zip(opened, values, strict=True)
        for x, y in zip(tree, own, strict=True)
    ]
    c = c.observe(layout.opening_seed(), **how)
    c = c.observe(concatenate([y.ravel() for _, _, y in claims]), **how)
    c, batch_witness = c.grind(parameters.batch_proof_of_work_bits, **how)
    c, alpha = c.sample(field, **how)

    def reduced(size: int) -> FieldArray | None:
        own = [claim for claim in claims if claim[0].shape[1] == size]
        return _reduced(parameters, own, alpha, **how) if own else None

    c = c.observe(layout.folding_seed(), **how)
    codeword: Any = reduced(1 << layout.top)
    folds, witnesses = [], []
    for k in layout.log_arities:
        folds.append(_tree(parameters, [codeword.reshape(-1, 1 << k).T], salts, **how))
        c, witness = c.observe(folds[-1].cap, **how).grind(
            parameters.commit_proof_of_work_bits, **how
        )
        c, beta = c.sample(field, **how)
        witnesses.append(witness)
        codeword = poly.fri_fold(codeword, beta, order="bit_reversed", log_arity=k, **how)
        if (entering := reduced(codeword.size)) is not None:
            codeword = codeword + beta ** (1 << k) * entering
    final = poly.intt(codeword[: codeword.size >> blowup], input_order="bit_reversed", **how)
    c, query_witness = c.observe(final, **how).grind(parameters.query_proof_of_work_bits, **how)
    c, sampled = c.sample_bits(layout.top, parameters.num_queries, **how)

    indices = sampled.astype(jnp.int32)
    inputs = [
        merkle.open_mixed(tree, indices >> layout.top - blowup - max(x.log_height for x in own))
        for tree, own in zip(trees, shapes, strict=True)
    ]
    openings = []
    for tree, k in zip(folds, layout.log_arities, strict=True):
        own, indices = indices % (1 << k), indices >> k
        openings.append(_without_own_entries(merkle.open_mixed(tree, indices), own))
    caps = tuple(tree.cap for tree in folds)
    parts = caps, tuple(witnesses), tuple(inputs), tuple(openings)
    return c, values, Proof(batch_witness, *parts, final, query_witness)
