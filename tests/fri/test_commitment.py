"""An honest opening, and for each check of the verifier a prover that passes all the others."""

import dataclasses
import itertools

import pytest

import jaxfield as jf
from jaxfield import KoalaBear as F
from jaxfield import KoalaBear4 as EF
from jaxfield import fri, merkle, poly
from jaxfield.fri import prover
from tests.oracle import Exact, assert_same, assert_same_words
from tests.poly.test_poly import horner

PARAMETERS = fri.Parameters(
    jf.poseidon2.PLONKY3_KOALABEAR,
    log_blowup=1,
    num_queries=5,
    max_log_arity=2,
    batch_proof_of_work_bits=2,
    commit_proof_of_work_bits=3,
    query_proof_of_work_bits=4,
)
SHAPES = [(2, 4), (2, 1)]
honest_grind = jf.Challenger.grind


def lazy_grinder(lazy_bits):
    def grind(c, bits, **how):
        if bits != lazy_bits:
            return honest_grind(c, bits, **how)
        witness = next(F(x) for x in itertools.count() if not c.check_witness(bits, x)[1])
        return c.check_witness(bits, witness)[0], witness

    return grind


def honest_tree():
    matrices = [F.arange(width * n).reshape(width, n) + 9 for width, n in SHAPES]
    return fri.commit(PARAMETERS, matrices, are_coefficients=True)


def opened(tree, point=None):
    c, z = jf.Challenger(PARAMETERS.params).observe(tree.cap).sample(EF)
    points = [[[z if point is None else point, z + 1], [z]]]
    after, values, proof = fri.open(PARAMETERS, [tree], points, c)
    return after, [PARAMETERS, [tree.cap], [SHAPES], points, values, proof, c]


def assert_caught(arguments, message):
    with pytest.raises(jf.InvalidProof, match=message):
        fri.verify(*arguments)


def test_an_honest_opening(device):
    after, arguments = opened(honest_tree())
    [[points, _]], [[values, _]] = arguments[3:5]
    coefficients = Exact.of(F.arange(8).reshape(2, 4) + 9)
    for k, column in itertools.product(range(2), range(2)):
        assert_same(values[k, column], horner(coefficients[column], Exact.of(points[k])))
    assert_same_words(fri.verify(*arguments), after)


def test_a_false_value(monkeypatch):
    honest = poly.barycentric
    monkeypatch.setattr(
        poly, "barycentric", lambda x, *rest, **how: honest(x, *rest, **how) + int(x.shape[1] > 1)
    )
    assert_caught(opened(honest_tree())[1], "does not reach the final polynomial")


def test_rows_that_were_not_committed():
    tree = honest_tree()
    assert_caught(opened(dataclasses.replace(tree, cap=tree.cap + 1))[1], "not those committed")


def test_a_fold_of_another_codeword(monkeypatch):
    """Zero is a polynomial, so everything after the first fold is right."""
    honest = prover._reduced
    monkeypatch.setattr(prover, "_reduced", lambda *arguments, **how: honest(*arguments, **how) * 0)
    assert_caught(opened(honest_tree())[1], "fold 0 does not follow")


def test_a_line_for_a_constant(monkeypatch):
    """Its quotient is a constant, which the final polynomial takes up."""
    tall, _ = honest_tree().matrices
    line = poly.ntt(F([[1, 2], [3, 4]]), shift=3, output_order="bit_reversed")
    honest = poly.barycentric

    def evaluate(x, z, *rest, **how):
        return honest(line if x.shape[1] == 1 else x, z, *rest, **how)

    monkeypatch.setattr(poly, "barycentric", evaluate)
    assert_caught(opened(merkle.commit_mixed(PARAMETERS.params, [tall, line]))[1], "not constant")


@pytest.mark.parametrize(("name", "bits"), [("batching", 2), ("folding", 3), ("query", 4)])
def test_no_work(name, bits, monkeypatch):
    monkeypatch.setattr(jf.Challenger, "grind", lazy_grinder(bits))
    assert_caught(opened(honest_tree())[1], f"the {name} proof of work fails")


def test_an_opening_point_that_is_queried():
    messages = set()
    for point in F.generator * jf.powers(F.root_of_unity(8), 8):
        try:
            fri.verify(*opened(honest_tree(), point)[1])
        except jf.InvalidProof as error:
            messages.add(str(error))
    assert "an opening point equals a query point" in messages


def test_the_form_is_the_verifiers():
    *statement, proof, c = opened(honest_tree())[1]
    unreduced = jf.FieldArray(F, (proof.caps[0].planes[0] + F.modulus,))
    for changes in [
        {"final_polynomial": jf.pad(proof.final_polynomial, (0, 1))},
        {"final_polynomial": F.zeros(1)},
        {"folds": ()},
        {"caps": (unreduced,)},
        {"inputs": (dataclasses.replace(proof.inputs[0], rows=proof.inputs[0].rows[:1]),)},
    ]:
        assert_caught([*statement, dataclasses.replace(proof, **changes), c], "malformed|the parts")
