"""The outputs of other provers' kernels. data/README.md says where they come from."""

import hashlib
import json
import math
import pathlib

import numpy as np
import pytest

import jaxfield as jf
from tests.oracle import FIELDS

_CASES = json.loads((pathlib.Path(__file__).parent / "data/known_answers.json").read_text())
FIELD_NAMED = {field.name.lower(): field for field in FIELDS}
_PLAIN = {"u32": np.uint32, "u64": np.uint64}


def for_cases(*ops):
    """Parametrises a test's `case` over the recorded cases of these operations."""
    cases = [pytest.param(c, id=f"{c['op']}{i}") for i, c in enumerate(_CASES) if c["op"] in ops]
    assert {case.values[0]["op"] for case in cases} == set(ops)
    return pytest.mark.parametrize("case", cases)


def _splitmix64(stream, count):
    x = np.arange(count, dtype=np.uint64) + np.uint64(((stream << 32) + 0x9E3779B97F4A7C15) % 2**64)
    x = (x ^ x >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> 27) * np.uint64(0x94D049BB133111EB)
    return x ^ x >> 31


def _generate(spec):
    field = FIELD_NAMED.get(spec["field"])
    shape = spec["shape"] + ([field.degree] if field and field.degree > 1 else [])
    words = _splitmix64(spec["stream"], math.prod(shape))
    if modulus := spec.get("modulus", field and field.modulus):
        words %= np.uint64(modulus)
    words = words.reshape(shape)
    return field(words) if field else words.astype(_PLAIN[spec["field"]])


def inputs(case):
    return {name: _generate(spec) for name, spec in case["inputs"].items()}


def assert_output(case, actual, name="result"):
    expected = case["outputs"][name]
    assert list(actual.shape) == expected["shape"]
    if isinstance(actual, jf.FieldArray):
        assert actual.field is FIELD_NAMED[expected["field"]]
        words = actual.to_numpy()
    else:
        words = np.asarray(actual).astype(_PLAIN[expected["field"]])
    assert words.ravel()[:8].tolist() == expected["head"]
    assert hashlib.sha256(words.tobytes()).hexdigest() == expected["sha256"]
