import dataclasses
import json
import pickle

import pytest

import jaxfield as jf
from jaxfield import BabyBear, KoalaBear, KoalaBear4, poseidon2
from jaxfield.poseidon2 import SP1_KOALABEAR
from tests import hash_oracle, known_answers, sampling
from tests.oracle import DATA, Exact, assert_same

EXAMPLES = json.loads((DATA / "poseidon2_examples.json").read_text())


@known_answers.for_cases("poseidon2_permute", "compress", "leaf_hash")
def test_known_answers(case, implementation):
    inputs = known_answers.inputs(case).values()
    function = {"poseidon2_permute": poseidon2.permute, "compress": poseidon2.compress}.get(
        case["op"]
    )
    if function is None:
        function, inputs = poseidon2.hash, [matrix.T for matrix in inputs]
    known_answers.assert_output(
        case, function(SP1_KOALABEAR, *inputs, implementation=implementation)
    )


def test_permutation(params, implementation, rng):
    example, p = EXAMPLES[params.name], params.field.modulus
    assert hash_oracle.permute(params, example["input"]) == example["output"]
    extremes = [[value] * params.width for value in (0, p - 1, -pow(2, -32, p) % p)]
    states = [
        example["input"],
        *extremes,
        *Exact.random(rng, params.field, (33, params.width)).array.tolist(),
    ]
    expected = params.field([hash_oracle.permute(params, state) for state in states])
    assert_same(poseidon2.permute(params, states, implementation=implementation), expected)


@sampling.parameter_sets
def test_hashing_around_the_rate(params, implementation, rng):
    lengths = [0, 1, params.rate - 1, params.rate, 2 * params.rate] * (implementation == "ffi")
    for field, length in [(params.field, n) for n in lengths] + [(params.field.extension, 5)]:
        rows = Exact.random(rng, field, (3, length))
        expected = [hash_oracle.hash(params, row.ravel()) for row in rows.values]
        assert (
            poseidon2.hash(params, rows.array, implementation=implementation).tolist() == expected
        )


def test_compression_broadcasts(params, device, rng):
    left, right = (Exact.random(rng, params.field, (n, params.rate)).array for n in (3, 1))
    expected = [hash_oracle.compress(params, row, right.tolist()[0]) for row in left.tolist()]
    assert poseidon2.compress(params, left, right).tolist() == expected


def test_a_parameter_set_pickles_by_name(params):
    assert pickle.loads(pickle.dumps(params)) is params


def test_bad_input():
    with pytest.raises(TypeError, match="SP1_KOALABEAR hashes KoalaBear elements, got BabyBear"):
        poseidon2.hash(SP1_KOALABEAR, BabyBear.ones(3))
    with pytest.raises(ValueError, match=r"\[\.\.\., 16\] for SP1_KOALABEAR, got \(8,\)"):
        poseidon2.permute(SP1_KOALABEAR, KoalaBear.ones(8))
    with pytest.raises(TypeError, match="must be in KoalaBear, got KoalaBear4"):
        poseidon2.compress(SP1_KOALABEAR, KoalaBear4.ones(8), KoalaBear.ones(8))
    with pytest.raises(TypeError, match="params must be one of"):
        poseidon2.permute("sp1", KoalaBear.ones(16))


def test_a_set_is_identified_by_its_constants():
    sp1 = poseidon2.SP1_KOALABEAR
    changed = dataclasses.replace(sp1, initial_constants=[[0] * 16] * 4)
    for params in (changed, pickle.loads(pickle.dumps(changed))):
        assert params == changed != sp1 and repr(params) == "a changed SP1_KOALABEAR"
        assert int(poseidon2.permute(params, jf.KoalaBear.arange(16))[0]) == 48274624
    row = list(range(8))
    digest = hash_oracle.hash(changed, row)
    assert jf.merkle.commit(changed, jf.KoalaBear(row).reshape(8, 1)).root.tolist() == digest
    assert int(jf.Challenger(changed).observe(row).sample(jf.KoalaBear)[1]) == digest[-1]
    renamed = dataclasses.replace(sp1, name="mine")
    assert renamed == sp1 and poseidon2.hash(renamed, row, implementation="ffi").shape == (8,)


def test_impossible_constants_are_refused():
    for message, change in {
        "no S-box": {"sbox_degree": 4},
        "multiple of 4": {"internal_diagonal": [1] * 15},
        r"final_constants must have shape \(1, 16\)": {"final_constants": [[1]]},
    }.items():
        with pytest.raises(ValueError, match=message):
            dataclasses.replace(poseidon2.SP1_KOALABEAR, **change)


@pytest.mark.parametrize(("field", "width"), [(KoalaBear, 12), (jf.prime_field(251), 24)], ids=str)
def test_any_width(field, width):
    params, state = hash_oracle.custom_set(field, width), list(range(width))
    assert poseidon2.permute(params, state).tolist() == hash_oracle.permute(params, state)
