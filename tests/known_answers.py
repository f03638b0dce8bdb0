"""The outputs of other provers' kernels. data/README.md says where they come from."""

import hashlib
import json
import math
import operator
import pathlib

import numpy as np

import jaxfield as jf
from tests import sampling
from tests.oracle import FIELDS, canonical, from_canonical

_CASES = json.loads((pathlib.Path(__file__).parent / "data/known_answers.json").read_text())
FIELD_NAMED = {field.name.lower(): field for field in FIELDS}
_PLAIN = {"u32": np.uint32, "u64": np.uint64}


def for_cases(*ops):
    """Parametrises `case` and `implementation` over the recorded cases of these operations.

    The kernels get every case. The reference compiles slowly, so it gets each operation's smallest
    case, and enough middle-sized ones to meet each choice of fields and each option.
    """
    cases = [c | {"name": f"{c['op']}{i}"} for i, c in enumerate(_CASES) if c["op"] in ops]
    assert {case["op"] for case in cases} == set(ops)
    return sampling.cases("case", cases, _sample(cases), operator.itemgetter("name"))


def _size(case):
    return sum(math.prod(x["shape"]) for x in [*case["inputs"].values(), *case["outputs"].values()])


def _traits(case):
    fields = tuple(spec["field"] for spec in case["inputs"].values())
    params = case.get("params", {}).items()
    options = [(key, x) for key, x in params if isinstance(x, str | bool) or key == "axis"]
    return frozenset((case["op"], trait) for trait in [fields, *options])


def _sample(cases):
    smallest, alike = {}, {}
    for case in sorted(cases, key=_size):
        smallest.setdefault(case["op"], case)
        alike.setdefault(_traits(case), []).append(case)
    sample, seen = list(smallest.values()), set()
    for traits, group in reversed(alike.items()):
        if traits - seen:
            sample.append(group[len(group) // 2])
            seen |= traits
    return [case for case in cases if case in sample]


def _splitmix64(stream, count):
    x = np.arange(count, dtype=np.uint64) + np.uint64(((stream << 32) + 0x9E3779B97F4A7C15) % 2**64)
    x = (x ^ x >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> 27) * np.uint64(0x94D049BB133111EB)
    return x ^ x >> 31


def _generate(spec):
    field = FIELD_NAMED.get(spec["field"])
    shape = spec["shape"] + ([field.degree] if field else [])
    words = _splitmix64(spec["stream"], math.prod(shape))
    if modulus := spec.get("modulus", field and field.modulus):
        words %= np.uint64(modulus)
    words = words.reshape(shape)
    return from_canonical(field, words) if field else words.astype(_PLAIN[spec["field"]])


def inputs(case):
    return {name: _generate(spec) for name, spec in case["inputs"].items()}


def assert_output(case, actual, name="result"):
    expected = case["outputs"][name]
    assert list(actual.shape) == expected["shape"]
    if isinstance(actual, jf.FieldArray):
        assert actual.field is FIELD_NAMED[expected["field"]]
        words = canonical(actual).astype(f"u{4 * actual.field.coefficient_words}")
    else:
        words = np.asarray(actual).astype(_PLAIN[expected["field"]])
    assert words.ravel()[:8].tolist() == expected["head"]
    assert hashlib.sha256(words.tobytes()).hexdigest() == expected["sha256"]
