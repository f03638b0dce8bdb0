"""Parametrisations that give the kernels every case and the reference a sample.

XLA takes up to seconds to compile a reference for each field and shape. The references are written
in the ring operations, which test_elementwise.py checks on every pairing, so a sample is enough.
JAXFIELD_EXHAUSTIVE=1 gives them every case too.
"""

import os

import pytest

from jaxfield import BabyBear, BabyBear4, Goldilocks, Goldilocks2, KoalaBear, KoalaBear4
from jaxfield.poseidon2 import PLONKY3_GOLDILOCKS, SP1_KOALABEAR
from tests.hash_oracle import SETS
from tests.oracle import FIELDS, PAIRINGS

EXHAUSTIVE = bool(os.environ.get("JAXFIELD_EXHAUSTIVE"))


def _name(case):
    return "-".join(map(_name, case)) if isinstance(case, tuple) else str(case)


def cases(names, every, sample, name_of=_name):
    """Parametrises `names` and `implementation`. With several names, a case is a tuple."""
    names = names.split()
    assert all(case in every for case in sample)
    runs = [
        pytest.param(*(case if len(names) > 1 else [case]), how, id=f"{name_of(case)}-{how}")
        for how, own in [("ffi", every), ("reference", every if EXHAUSTIVE else sample)]
        for case in own
    ]
    return pytest.mark.parametrize([*names, "implementation"], runs, indirect=["implementation"])


# Each prime, and each degree.
fields = cases("field", FIELDS, [KoalaBear, BabyBear4, Goldilocks2])
# Each field, and an extension on neither side, either side and both.
pairings = cases(
    "pairing",
    PAIRINGS,
    [
        (BabyBear, BabyBear),
        (KoalaBear, KoalaBear4),
        (Goldilocks2, Goldilocks),
        (BabyBear4, BabyBear4),
    ],
)
# Each sponge's padding, and each word size. test_poseidon2.py checks every set's permutation.
parameter_sets = cases("params", SETS, [SP1_KOALABEAR, PLONKY3_GOLDILOCKS])
