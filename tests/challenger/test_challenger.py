import copy
import itertools
import pickle

import jax
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import Challenger, KoalaBear, KoalaBear4
from jaxfield.poseidon2 import PLONKY3_GOLDILOCKS, SP1_KOALABEAR
from tests import known_answers, sampling
from tests.hash_oracle import Transcript
from tests.oracle import Exact, assert_same


@known_answers.for_cases("challenger")
def test_known_answers(case, implementation):
    observed, samples = known_answers.inputs(case)["observed"].tolist(), []
    c = Challenger(SP1_KOALABEAR)
    for step, count in case["params"]["steps"]:
        if step == "observe":
            c, observed = (
                c.observe(observed[:count], implementation=implementation),
                observed[count:],
            )
        else:
            field = KoalaBear if step == "sample" else KoalaBear4
            c, drawn = c.sample(field, count, implementation=implementation)
            samples += drawn.to_numpy().ravel().tolist()
    known_answers.assert_output(case, KoalaBear(samples))


@sampling.parameter_sets
def test_random_conversations(params, implementation, rng):
    c, model = Challenger(params), Transcript(params)
    sizes, how = [3] + [0, 1, 8, 17] * (implementation == "ffi"), {"implementation": implementation}
    for observes, size in zip(rng.integers(2, size=80), rng.choice(sizes, 80), strict=True):
        if observes:
            x = Exact.random(rng, params.field, size)
            c = c.observe(x.array, **how)
            model.observe(x.values.ravel())
        else:
            c, samples = c.sample(params.field, size, **how)
            assert samples.tolist() == [model.sample() for _ in range(size)]


def test_extensions_bits_and_pickles(params, device, x64, rng):
    x, model = Exact.random(rng, params.field.extension, (2, 3)), Transcript(params)
    model.observe([*x.values.ravel(), params.field.modulus - 1])
    c = pickle.loads(pickle.dumps(Challenger(params).observe(x.array).observe(-1)))
    c, samples = c.sample(params.field.extension, (2, 1))
    assert samples.to_numpy().ravel().tolist() == [
        model.sample() for _ in range(2 * x.field.degree)
    ]
    for bits in (0, 5, 30):
        c, indices = c.sample_bits(bits, 3)
        assert indices.tolist() == [model.sample() % 2**bits for _ in range(3)]


@sampling.parameter_sets
def test_grinding_finds_the_smallest_witness(params, implementation):
    for observed in (0, params.rate - 1, params.rate):
        c, model = Challenger(params).observe([7] * observed), Transcript(params)
        model.observe([7] * observed)
        for smallest in itertools.count():
            (attempt := copy.copy(model)).observe([smallest])
            if attempt.sample() % 32 == 0:
                break
        after, witness = c.grind(5, implementation=implementation)
        assert int(witness) == smallest
        assert int(after.sample(params.field)[1]) == attempt.sample()
        assert c.check_witness(5, witness)[1]
        assert smallest == 0 or not c.check_witness(5, smallest - 1)[1]


def test_long_grinds_under_vmap(device):
    def grind(seed, implementation):
        return Challenger(SP1_KOALABEAR).observe(seed).grind(13, implementation=implementation)[1]

    seeds = KoalaBear.arange(3)
    assert_same(*(jax.vmap(grind, (0, None))(seeds, how) for how in ("ffi", "reference")))


def test_sp1_observes_and_samples_for_zero_bits(implementation):
    c = Challenger(SP1_KOALABEAR).observe([1, 2, 3])
    after, witness = c.grind(0, implementation=implementation)
    assert int(after.sample(KoalaBear)[1]) == 2038760085 and witness == 0
    assert c.check_witness(0, 5, implementation=implementation)[1]


def test_plonky3_skips_zero_bits():
    c = Challenger(jf.poseidon2.PLONKY3_KOALABEAR).observe(1)
    assert c.grind(0)[0] is c
    after, accepted = c.check_witness(0, 5)
    assert after is c and accepted


def test_as_the_carry_of_loops(implementation):
    def step(c, x):
        return c.observe(x, implementation=implementation).sample(
            KoalaBear, implementation=implementation
        )

    fresh, model, expected = Challenger(SP1_KOALABEAR), Transcript(SP1_KOALABEAR), []
    for x in range(5):
        model.observe([x])
        expected.append(model.sample())
    assert jax.lax.scan(step, fresh, KoalaBear.arange(5))[1].tolist() == expected
    c = jax.lax.fori_loop(0, 5, lambda i, c: step(c, i)[0], fresh)
    assert int(c.sample(KoalaBear)[1]) == model.sample()


def test_bad_input():
    c = Challenger(SP1_KOALABEAR)
    with pytest.raises(ValueError, match="bits must be between 0 and 30, got 31"):
        c.sample_bits(31)
    with pytest.raises(ValueError, match="bits must be between 0 and 32, got -1"):
        Challenger(PLONKY3_GOLDILOCKS).grind(-1)
    with pytest.raises(TypeError, match="samples KoalaBear or its extension, got BabyBear"):
        c.sample(jf.BabyBear)
    with pytest.raises(TypeError, match="got Goldilocks"):
        c.observe(jf.Goldilocks(1))
    with pytest.raises(ValueError, match="a witness is one KoalaBear element"):
        c.check_witness(1, [1, 2])


@pytest.mark.parametrize("transform", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_a_grind_with_no_witness_raises(transform, gpu):
    """About one transcript in seven has none for 30 bits."""
    grind = transform(lambda c: c.grind(30)[1])
    errors = ValueError, jax.errors.JaxRuntimeError
    with pytest.raises(errors, match="no KoalaBear element is a witness for 30 bits"):
        for seed in range(60):
            c = Challenger(SP1_KOALABEAR).observe(seed)
            assert c.check_witness(30, grind(c))[1]


def test_a_witness_is_not_reduced():
    c, p = jf.Challenger(jf.poseidon2.SP1_KOALABEAR), jf.KoalaBear.modulus
    witness = int(c.grind(4)[1])
    for check in (lambda w: c.check_witness(4, w), jax.jit(lambda w: c.check_witness(4, w))):
        assert check(np.uint32(witness))[1] and not check(np.uint32(witness + p))[1]


def test_a_list_of_two_fields_is_ambiguous():
    with pytest.raises(TypeError, match="this list mixes"):
        Challenger(SP1_KOALABEAR).observe([KoalaBear(1), KoalaBear4(1)])
