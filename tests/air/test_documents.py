import contextlib
import json
import re

import pytest

import jaxfield as jf
from jaxfield.programs import cuda_loops, plans
from jaxfield.programs.tracing import Tracer
from tests.air.test_air import EVERYTHING, FIBONACCI
from tests.oracle import DATA

DOCUMENT = json.loads(EVERYTHING.to_json())


def changed(**changes):
    return json.dumps(DOCUMENT | {"lookups": [], "constraints": [0]} | changes)


@pytest.mark.parametrize("air", [FIBONACCI, EVERYTHING], ids=lambda air: air.name)
def test_round_trip(air):
    text = air.to_json()
    assert jf.Air.from_json(text) == jf.Air.from_json(text.encode()) == air
    assert jf.Air.from_json(text).to_json() == text


def test_the_documented_example():
    [text] = re.findall(
        r'```json\n({"format".*?)```', (DATA / "../../docs/air-format.md").read_text(), re.S
    )
    air = jf.Air.from_json(text)
    air.check(jf.BabyBear([[4, 5, 6]]), [4])
    with pytest.raises(jf.ConstraintError) as caught:
        air.check(jf.BabyBear([[4, 5, 7]]), [4])
    assert (caught.value.row, caught.value.constraint, caught.value.line) == (1, 1, None)


MALFORMED = {
    "Expecting": "{",
    "must be an object": "[]",
    "no valid AIR": "[" * 10**6,
    "its size": " " * (2**26 + 1),
    "repeats a key": changed()[:-1] + ', "width": 2}',
    "version must be 1": changed(version=2),
    "unknown key 'code'": changed(code="import os"),
    "width must be an integer": changed(width=2**40),
    "width must be at least 1": changed(width=0),
    "num_public must be an integer": changed(num_public=True),
    "must be a prime|not prime|composite": changed(modulus="15"),
    "node 0: an operand must be an earlier node": changed(nodes=[["add", 0, 0]]),
    "node 1: an operand": changed(nodes=[["row", 0], ["add", 0, 2], ["add", 1, 1]]),
    "an earlier node, got -1": changed(nodes=[["row", 0], ["negate", -1]]),
    "an index of row": changed(nodes=[["row", 2]]),
    "in next_columns": changed(nodes=[["next", 0]], next_columns=[1]),
    "no known operation": changed(nodes=[["invert", 0]]),
    "a decimal string": changed(nodes=[["constant", "1); evil("]]),
    "a node in constraints": changed(constraints=[10**6]),
    "limit is 64": changed(nodes=[["row", 0], *(["multiply", k, k] for k in range(99))]),
    "over 4096 bits": changed(nodes=[["constant", "3"], *(["multiply", k, k] for k in range(99))]),
    "a power of two": changed(periodic=[["1", "2", "3"]]),
    "lacks the key 'bus'": changed(lookups=[{"kind": "send"}]),
}


@pytest.mark.parametrize("message", MALFORMED)
def test_malformed_documents(message):
    with pytest.raises(ValueError, match=message):
        jf.Air.from_json(MALFORMED[message])


def test_random_damage_gives_an_air_or_a_value_error(rng):
    tokens = re.findall(r'"[^"]*"|\w+|.', EVERYTHING.to_json())
    others = [*tokens, "-1", "1e9", "null", "true", "[]", "{}", '""', "9" * 30, "NaN"]
    loaded = 0
    for place, other in rng.integers([len(tokens), len(others)], size=(5000, 2)).tolist():
        with contextlib.suppress(ValueError):
            air = jf.Air.from_json("".join([*tokens[:place], others[other], *tokens[place + 1 :]]))
            assert jf.Air.from_json(air.to_json()) == air
            loaded += 1
    assert 0 < loaded < 2500


def test_no_name_reaches_generated_source():
    def source(name):
        air, tracer = jf.Air.from_json(changed(name=name, nodes=[["row", 1]])), Tracer(jf.KoalaBear)
        program = tracer.finish([air.constraints(tracer.columns(jf.KoalaBear(0), (2,)))])
        return cuda_loops.rows_kernel(plans.plan_rows(program)).source

    assert source('*/ #include "/dev/zero"') == source("plain")
