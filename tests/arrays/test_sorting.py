import numpy as np
import pytest

import jaxfield as jf
from tests.oracle import PRIMES, Exact, assert_same


@pytest.mark.parametrize("F", PRIMES, ids=str)
@pytest.mark.parametrize(("shape", "axis"), [((0,), 0), ((50, 3), 0), ((2, 20000), -1)], ids=str)
def test_sorting(F, shape, axis, device, rng):
    x = Exact.random(rng, F, shape).array
    assert_same(jf.sort(x, axis), F(np.sort(x.to_numpy(), axis)))
    np.testing.assert_array_equal(
        jf.argsort(x, axis), np.argsort(x.to_numpy(), axis, kind="stable")
    )


@pytest.mark.parametrize("F", [jf.KoalaBear, jf.Goldilocks], ids=str)
@pytest.mark.parametrize("length", [0, 1, 64, 1000])
def test_searching(F, length, device, x64, rng):
    table = np.sort(Exact.random(rng, F, length).array.to_numpy())
    queries = Exact.random(rng, F, (3, 50)).array
    for side in ("left", "right"):
        expected = np.searchsorted(table, queries.to_numpy(), side)
        np.testing.assert_array_equal(jf.searchsorted(F(table), queries, side), expected)


def test_batches_of_tables_and_plain_arrays():
    assert jf.searchsorted(jf.BabyBear([[1, 5], [7, 9]]), [6, 9]).tolist() == [[2, 2], [0, 1]]
    assert int(jf.searchsorted(jf.BabyBear([1, 5]), 3)) == 1
    assert jf.sort([3, -1]).tolist() == [-1, 3]
    assert jf.argsort([3.0, -1.0]).tolist() == [1, 0]
    assert jf.searchsorted([1, 5], [5], "right").tolist() == [2]


def test_bad_input():
    with pytest.raises(TypeError, match="Goldilocks2 has no order"):
        jf.sort(jf.Goldilocks2.ones(3))
    with pytest.raises(ValueError, match="side must be"):
        jf.searchsorted(jf.KoalaBear([1]), 1, "middle")
    with pytest.raises(ValueError, match=r"in \[0, p\), got -1"):
        jf.searchsorted(jf.KoalaBear([1]), [-1])
