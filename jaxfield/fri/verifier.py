"""The verifier of the FRI commitment. Its shapes come from its caller, never from the proof."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield import merkle, poly
from jaxfield.arrays.array import FieldArray, Values
from jaxfield.arrays.elementwise import power
from jaxfield.arrays.reductions import powers, vecdot
from jaxfield.arrays.shapes import concatenate
from jaxfield.challenger import Challenger
from jaxfield.fri.layout import Layout, Matrix, Parameters, Proof, Slot, checked_point
from jaxfield.merkle import MixedOpening
from jaxfield.runtime.failures import require
from jaxfield.runtime.sizes import as_shape, exact_log2


def after_witness(c: Challenger, name: str, bits: int, witness: FieldArray) -> Challenger:
    c, passes = c.check_witness(bits, witness)
    require(passes if bits else witness == 0, f"the {name} proof of work fails")
    return c


def _fits(x: Any, slot: Slot, is_list: bool) -> bool:
    if slot.field is None:
        return isinstance(x, jax.Array | np.ndarray | np.integer) and x.shape == ()
    if not isinstance(x, FieldArray) or x.ndim != len(slot.shape):
        return False
    if not x._has_type(slot.field, (len(x), *slot.shape[1:]) if is_list else slot.shape):
        return False
    stored = np.stack([np.asarray(plane) for plane in x.planes], -1)
    return bool((stored.view(f"u{4 * slot.field.coefficient_words}") < slot.field.modulus).all())


def require_form(given: Any, slots: Any) -> None:
    """Lists of siblings may have any length. Every word is below p."""
    expected, structure = jax.tree.flatten_with_path(slots)
    actual: object
    arrays, actual = jax.tree.flatten(given, is_leaf=lambda x: isinstance(x, FieldArray))
    require(actual == structure, "the proof does not have the parts that the statement needs")
    for x, (path, slot) in zip(arrays, expected, strict=True):
        name = jax.tree_util.keystr(path)
        require(_fits(x, slot, name.endswith("siblings")), f"the part {name} is malformed")


@jax.jit
def _with_quotient(
    total: FieldArray,
    offset: FieldArray,
    alpha: FieldArray,
    rows: FieldArray,
    values: FieldArray,
    gaps: FieldArray,
) -> tuple[FieldArray, FieldArray]:
    """Adds alpha^k (f(z) - f(x)) / (z - x) for each column, and gives the next power."""
    weights = powers(alpha, values.size + 1)
    numerator = vecdot(values, weights[:-1]) - vecdot(rows, weights[:-1])
    return total + offset * numerator / gaps, offset * weights[-1]


@jax.jit
def _folded(
    others: FieldArray, value: FieldArray, indices: jax.Array, xs: FieldArray, beta: FieldArray
) -> tuple[FieldArray, FieldArray]:
    """Each query's whole row, with its own value at x, and that row's fold."""
    queries, arity = len(others), others.shape[1] + 1
    k, own, entry = arity.bit_length() - 1, indices % arity, jnp.arange(arity)[None]
    sources = jnp.where(entry == own[:, None], arity - 1, entry - (entry > own[:, None]))
    rows = concatenate([others, value[:, None]], 1)[jnp.arange(queries)[:, None], sources]
    firsts = xs / power(xs.field.root_of_unity(arity), poly.reverse_bits(own, k))
    fold = jax.vmap(lambda row, x: poly.fri_fold(row, beta / x, order="bit_reversed", log_arity=k))
    return rows, fold(rows, firsts)[:, 0]


def verify(
    parameters: Parameters,
    caps: Sequence[FieldArray],
    shapes: Sequence[Sequence[tuple[int, int]]],
    points: Sequence[Sequence[Sequence[Values]]],
    values: Sequence[Sequence[FieldArray]],
    proof: Proof,
    challenger: Challenger,
) -> Challenger:
    """Raises `InvalidProof` unless the committed polynomials have these values at these points.

    `shapes[tree][matrix]` is the (columns, n) that was committed. It cannot be traced.

    >>> parameters = jf.fri.Parameters(jf.poseidon2.PLONKY3_KOALABEAR, log_blowup=1, num_queries=2)
    >>> tree = jf.fri.commit(parameters, [[[5, 1]]])
    >>> c = jf.Challenger(parameters.params).observe(tree.cap)
    >>> _, values, proof = jf.fri.open(parameters, [tree], [[[10]]], c)
    >>> c = jf.fri.verify(parameters, [tree.cap], [[(1, 2)]], [[[10]]], values, proof, c)
    """
    field, c = parameters.challenge_field, challenger
    trees = [
        [
            Matrix(width, exact_log2("n", n, 32), len(zs))
            for (width, n), zs in zip(map(as_shape, tree), own, strict=True)
        ]
        for tree, own in zip(shapes, points, strict=True)
    ]
    layout = Layout(parameters, trees)
    claimed = [[Slot(field, (x.points, x.width)) for x in tree] for tree in trees]
    given = {"caps": [*caps], "values": [[*tree] for tree in values], "proof": proof}
    require_form(given, {"caps": layout.input_caps, "values": claimed, "proof": layout.proof()})

    c = c.observe(layout.opening_seed())
    for x in (x for tree in values for x in tree):
        c = c.observe(x)
    c = after_witness(c, "batching", parameters.batch_proof_of_work_bits, proof.batch_witness)
    c, alpha = c.sample(field)
    c, betas = c.observe(layout.folding_seed()), []
    for cap, witness in zip(proof.caps, proof.commit_witnesses, strict=True):
        c = after_witness(c.observe(cap), "folding", parameters.commit_proof_of_work_bits, witness)
        c, beta = c.sample(field)
        betas.append(beta)
    c = c.observe(proof.final_polynomial)
    c = after_witness(c, "query", parameters.query_proof_of_work_bits, proof.query_witness)
    c, sampled = c.sample_bits(layout.top, parameters.num_queries)
    indices = np.asarray(sampled).astype(np.int32)

    # Each query's point in the subgroup of each size.
    xs = {
        layout.top: power(
            field.base.root_of_unity(1 << layout.top), poly.reverse_bits(sampled, layout.top)
        )
    }
    for bits in range(layout.top, layout.end, -1):
        xs[bits - 1] = xs[bits] * xs[bits]

    check_tree = functools.partial(
        merkle.verify_mixed, parameters.params, cap_height=parameters.cap_height
    )
    zeros = field.zeros(parameters.num_queries)
    reduced: dict[int, tuple[FieldArray, FieldArray]] = {}
    for number, (tree, opening) in enumerate(zip(trees, proof.inputs, strict=True)):
        rows = indices >> layout.top - parameters.log_blowup - max(x.log_height for x in tree)
        require(
            check_tree(caps[number], layout.input_shapes[number], rows, opening),
            f"the rows of tree {number} are not those committed",
        )
        matrices = opening.rows[:: 1 + bool(parameters.salt_size)]
        for matrix, at_x, zs, at_zs in zip(
            tree, matrices, points[number], values[number], strict=True
        ):
            bits = matrix.log_height + parameters.log_blowup
            for z, at_z in zip(zs, at_zs, strict=True):
                gaps = checked_point(parameters, z) - xs[bits] * field.generator
                require(gaps != 0, "an opening point equals a query point")
                total, offset = reduced.get(bits) or (zeros, field.ones())
                reduced[bits] = _with_quotient(total, offset, alpha, at_x, at_z, gaps)
    if parameters.log_blowup in reduced:
        require(reduced[parameters.log_blowup][0] == 0, "a matrix of one row is not constant")

    bits, value = layout.top, reduced[layout.top][0]
    for number, (k, beta, opening) in enumerate(
        zip(layout.log_arities, betas, proof.folds, strict=True)
    ):
        others, *salts = opening.rows
        whole, value = _folded(others, value, indices, xs[bits], beta)
        bits, indices = bits - k, indices >> k
        rebuilt: MixedOpening = dataclasses.replace(opening, rows=(whole, *salts))
        fields = [field, field.base][: len(opening.rows)]
        accepted = check_tree(
            proof.caps[number], layout.fold_shapes[number], indices, rebuilt, fields=fields
        )
        require(accepted, f"fold {number} does not follow from the one before")
        if bits in reduced:
            value = value + beta ** (1 << k) * reduced[bits][0]
    require(
        poly.evaluate(proof.final_polynomial, xs[bits]) == value,
        "a query does not reach the final polynomial",
    )
    return c
