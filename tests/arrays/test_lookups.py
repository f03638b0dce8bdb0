import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import Goldilocks, KoalaBear, KoalaBear4
from tests import sampling
from tests.oracle import Exact


def as_lists(result):
    return tuple(part.tolist() for part in result)


@pytest.mark.parametrize(
    ("count", "bins"),
    [(0, 3), (5, 0), (100, 7), (1025, 256), (300001, 5), (300001, 2**16), (70001, 2**20)],
)
def test_histograms(count, bins, implementation, rng):
    indices = rng.integers(-2, bins + 2, size=(2, count), dtype=np.int32)
    indices[1, rng.random(count) < 0.9] = bins // 2
    counts, outside = jf.histogram(jnp.asarray(indices), bins, implementation=implementation)
    for row, row_counts, row_outside in zip(indices, counts, outside, strict=True):
        inside = row[(row >= 0) & (row < bins)]
        np.testing.assert_array_equal(row_counts, np.bincount(inside, minlength=bins))
        assert row_outside == count - len(inside)


def test_indices_in_every_form(implementation, x64):
    wide = np.array([-1, 0, 2**32 + 1], ">i8")
    forms = [
        [-1, 0, 9],
        [2**80, 0, -(2**80)],
        wide,
        jnp.int8([-1, 0, 9]),
        Goldilocks(wide),
        KoalaBear(wide),
    ]
    for indices in forms + [jnp.asarray(wide.astype("i8"))] * x64:
        result = jf.histogram(indices, 4, implementation=implementation)
        assert as_lists(result) == ([1, 0, 0, 0], 2)
    assert as_lists(jf.histogram(np.uint8([255]), 300))[0][255] == 1


@sampling.fields
def test_multiplicities(field, implementation, rng):
    pool = Exact.random(rng, field, 700)
    table, queries = pool[rng.integers(600, size=1000)], pool[rng.integers(700, size=(2, 3000))]
    first_place = {tuple(key): i for i, key in reversed(list(enumerate(table.values)))}
    counts, missing = jf.multiplicities(table.array, queries.array, implementation=implementation)
    for row in range(2):
        places = [first_place.get(tuple(key), 1000) for key in queries.values[row]]
        assert [*counts[row].tolist(), missing[row]] == np.bincount(places, minlength=1001).tolist()


def test_small_lookups(implementation, x64):
    def lookup(table, queries):
        return as_lists(jf.multiplicities(table, queries, implementation=implementation))

    assert lookup([10, 20, 30, 40], [20, 20, 40, 20, 25]) == ([0, 3, 0, 1], 1)
    assert lookup(KoalaBear([]), KoalaBear([1])) == ([], 1)
    assert lookup(KoalaBear([1]), KoalaBear([])) == ([0], 0)
    assert lookup([[1, 2], [2, 2]], [2, 2, 1]) == ([[1, 2], [2, 0]], [0, 1])
    assert lookup(KoalaBear([5, 6]), KoalaBear4([[5, 0, 0, 0], [6, 1, 0, 0]])) == ([1, 0], 1)
    assert lookup(([1, 1], Goldilocks([2, 3])), ([1, 2, 1], [3, 3, 3])) == ([0, 2], 1)
    assert lookup(np.uint32([2**32 - 1, 7]), np.int8([-1, 7])) == ([0, 1], 1)
    if x64:
        assert lookup(np.uint64([2**64 - 1, 2**32]), np.int64([-1, 2**32, 0])) == ([0, 1], 2)


def test_a_logup_argument_in_one_jit(device, rng):
    @jax.jit
    def imbalance(witness, alpha):
        table = KoalaBear.arange(256)
        counts, missing = jf.multiplicities(table, witness)
        running = jf.cumsum(1 / (alpha - witness))
        return running[-1] - jf.sum(KoalaBear(counts) / (alpha - table)), missing

    witness, alpha = KoalaBear(rng.integers(256, size=5000)), Exact.random(rng, KoalaBear4).array
    assert as_lists(imbalance(witness, alpha)) == ([0, 0, 0, 0], 0)
    difference, missing = imbalance(witness.at[17].set(256), alpha)
    assert (difference * (alpha - 256) == 1, missing) == (True, 1)


def test_bad_input():
    with pytest.raises(ValueError, match="has 2 columns, and the queries 1"):
        jf.multiplicities(([1], [2]), [1])
    with pytest.raises(ValueError, match=r"\(2,\) and \(3,\) do not broadcast"):
        jf.multiplicities(np.ones((2, 1), int), np.ones((3, 1), int))
    with pytest.raises(TypeError, match="cannot mix"):
        jf.multiplicities(KoalaBear([1]), Goldilocks([1]))
    with pytest.raises(ValueError, match="length must be between 0 and 2147483647"):
        jf.histogram([1], 2**31)
    with pytest.raises(TypeError, match="expected integers"):
        jf.histogram([0.5], 2)
