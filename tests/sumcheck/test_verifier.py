"""Each cheating prover passes every check of `sumcheck.verify` but one."""

import dataclasses

import jax
import pytest

import jaxfield as jf
from jaxfield import KoalaBear as F
from jaxfield import KoalaBear4 as EF
from jaxfield import sumcheck

START = jf.Challenger(jf.poseidon2.SP1_KOALABEAR)
TABLE = F.arange(8)
CLAIM, ROUNDS = jf.sum(TABLE), 3


def accepts(claim, proof, function=lambda a: a, **options):
    return bool(sumcheck.verify(function, claim, proof, START, num_variables=ROUNDS, **options)[1])


def lying_until(last):
    """A proof of CLAIM + 1 that carries the error along, and drops it in round `last`."""
    c, table, error, polynomials, point = START, TABLE, EF(1), [], []
    for round_ in range(ROUNDS):
        error = error / 2 if round_ < last else 0 * error
        polynomials.append(sumcheck.round_polynomial(lambda a: a, [table]).at[0].add(error))
        c, r = c.observe(polynomials[-1]).sample(EF)
        table, point = jf.mle.fix_last_variable(table, r), [r, *point]
    return sumcheck.Proof(jf.stack(polynomials), jf.stack(point), (table[0],))


@pytest.mark.parametrize("last", range(ROUNDS + 1))
def test_each_link_of_the_chain(last):
    """The first is to the claim, and the last to the evaluations."""
    assert not accepts(CLAIM + 1, lying_until(last))


def test_the_point_comes_from_the_transcript():
    honest = lying_until(0)
    assert accepts(CLAIM, honest)
    assert not accepts(CLAIM, dataclasses.replace(honest, point=honest.point + 1))


def test_the_verifier_states_the_shapes():
    def norm(a):
        return jf.sum(a * a)

    narrow = TABLE.reshape(1, 8)
    claim, proof = norm(narrow), sumcheck.prove(norm, [narrow], START)[1]
    assert accepts(claim, proof, norm, shapes=[(1,)])
    assert not accepts(claim, proof, norm, shapes=[(2,)]) and not accepts(claim, proof, norm)


def test_the_verifier_states_the_number_of_tables():
    def shifted(a, offset=0):
        return a + offset

    proof = sumcheck.prove(shifted, [TABLE, F.ones(8)], START)[1]
    assert accepts(CLAIM + 8, proof, shifted, shapes=[(), ()])
    assert not accepts(CLAIM + 8, proof, shifted)
    with pytest.raises(TypeError, match="any number of tables"):
        accepts(CLAIM + 8, proof, lambda *columns: sum(columns))


def test_parts_of_other_types_are_false():
    honest = sumcheck.prove(lambda a: a, [F.zeros(8)], START)[1]
    short_plane = jf.FieldArray(EF, (*honest.point.planes[:3], honest.point.planes[3][:1]))
    assert accepts(0, honest)
    for change in [
        {"evaluations": (F(0),)},
        {"evaluations": (jf.BabyBear4(0),)},
        {"evaluations": (0,)},
        {"evaluations": ()},
        {"point": short_plane},
    ]:
        assert not accepts(0, dataclasses.replace(honest, **change))


def test_an_unreduced_word_is_false():
    honest = sumcheck.prove(lambda a: a * a, [F.zeros(8)], START)[1]
    unreduced = jax.tree.map(lambda word: word + F.modulus, honest.evaluations)
    assert accepts(0, honest, lambda a: a * a)
    assert not accepts(0, dataclasses.replace(honest, evaluations=unreduced), lambda a: a * a)


def test_an_absurd_width_is_refused_before_any_allocation():
    with pytest.raises(ValueError, match="limit of"):
        accepts(0, lying_until(0), jf.sum, shapes=[(2**20, 2**20)])
    with pytest.raises(ValueError, match="limit of"):
        accepts(0, lying_until(0), lambda a: jf.sum(a[:, None] * a), shapes=[(2**15,)])


def test_a_claim_does_not_choose_the_challenge_field():
    _, proof = sumcheck.prove(lambda a: a, [TABLE], START, challenge_field=jf.KoalaBear5)
    with pytest.raises(TypeError, match="pass challenge_field="):
        accepts(CLAIM.astype(jf.KoalaBear5), proof)
    assert accepts(CLAIM.astype(jf.KoalaBear5), proof, challenge_field=jf.KoalaBear5)


def test_evaluations_of_another_type_are_false():
    honest = lying_until(0)
    for evaluations in (None, (), honest.evaluations * 2, jf.stack(honest.evaluations)):
        assert not accepts(CLAIM, dataclasses.replace(honest, evaluations=evaluations))


def test_a_search_has_no_limit_on_the_degree():
    assert sumcheck.first_violation(lambda a: a**40 - a, [TABLE]) == 2
