"""The peers' own AIRs, on the traces and folded values that the peers gave."""

import pytest

import jaxfield as jf
from jaxfield import KoalaBear, KoalaBear4
from tests import sampling
from tests.oracle import assert_same, random_array
from workloads import airs

every_air = sampling.cases("name", airs.NAMES, ["plonky3_poseidon2", "sp1_Mul"])


def tables(part):
    fixed = KoalaBear(part["fixed"]) if part["fixed"] else None
    return KoalaBear(part["trace"]), part["public"], fixed


@every_air
def test_real_traces_hold_and_noise_folds_as_in_the_peer(name, implementation):
    air, case = airs.exported(name), airs.case_of(name)
    trace, public, fixed = tables(case)
    air.check(trace, public, fixed=fixed, implementation=implementation)
    trace, public, fixed = tables(case["noise"])
    alpha = KoalaBear4(case["alpha"])
    folded = air.fold(trace, alpha, public, fixed=fixed, implementation=implementation)
    assert folded.tolist() == case["folded"]


def test_a_changed_cell_of_keccak(device):
    trace = KoalaBear(airs.case_of("plonky3_keccak")["trace"])
    with pytest.raises(jf.ConstraintError) as caught:
        airs.exported("plonky3_keccak").check(trace.at[1000, 17].add(2))
    assert caught.value.row == 17


def test_poseidon2_in_python_is_plonky3s(device):
    case = airs.case_of("plonky3_poseidon2")
    trace, alpha = KoalaBear(case["trace"]), KoalaBear4(case["alpha"])
    assert_same(jf.map_rows(airs.poseidon2_row, [trace[:16]]), trace)
    folded = airs.poseidon2().fold(KoalaBear(case["noise"]["trace"]), alpha)
    assert folded.tolist() == case["folded"]


@pytest.mark.parametrize(
    ("name", "rows"), [("plonky3_keccak", 70), ("plonky3_poseidon2", 5000), ("sp1_Global", 2)]
)
def test_a_sumcheck_sums_the_folded_rows(name, rows, device, rng):
    air, start = airs.exported(name), jf.Challenger(jf.poseidon2.SP1_KOALABEAR)
    folded, width = airs.on_one_table(air)
    variables = (rows - 1).bit_length()
    table, public = (random_array(rng, KoalaBear, s) for s in [(width, rows), (air.num_public,)])
    alpha, point = (random_array(rng, KoalaBear4, s) for s in [(), (variables,)])

    def function(x):
        return folded(x, alpha, public)

    values = jf.map_rows(function, [jf.pad(table, ((0, 0), (0, 2**variables - rows)))])
    claim = jf.mle.eval_at_point(values, point)
    _, proof = jf.sumcheck.prove(function, [table], start, eq_point=point)
    how = {"num_variables": variables, "shapes": [width], "eq_point": point}
    assert jf.sumcheck.verify(function, claim, proof, start, **how)[1]
    assert_same(proof.evaluations[0], jf.mle.eval_at_point(table, proof.point))
