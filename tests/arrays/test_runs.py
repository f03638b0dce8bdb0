import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import Goldilocks, KoalaBear
from tests import known_answers, sampling
from tests.oracle import RUN_TIME_ERRORS, Exact, assert_same


def expected_runs(labels, size):
    """The place of each run's first key, the counts and the number of runs, for one row."""
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    counts = np.diff(starts, append=len(labels))
    return starts[:size], np.pad(counts, (0, size))[:size], len(starts)


def check_runs(labels, to_keys, implementation, size=None):
    """`to_keys` takes distinct labels to distinct keys."""
    keys = to_keys(labels)
    encode = jax.jit(jf.run_length_encode, static_argnames=("size", "implementation"))
    values, counts, num_runs = encode(keys, size, implementation=implementation)
    size = labels.shape[-1] if size is None else size
    assert jax.tree.structure(values) == jax.tree.structure(keys)
    for row in np.ndindex(labels.shape[:-1]):
        starts, row_counts, row_runs = expected_runs(labels[row], size)
        assert np.asarray(num_runs)[row] == row_runs
        np.testing.assert_array_equal(np.asarray(counts)[row], row_counts)
        for ours, plane in zip(jax.tree.leaves(values), jax.tree.leaves(keys), strict=True):
            expected = np.pad(np.asarray(plane)[row][starts], (0, size - len(starts)))
            np.testing.assert_array_equal(np.asarray(ours)[row], expected, strict=True)


def labels_with_runs(rng, shape, mean_run):
    return (rng.random(shape) < 1 / mean_run).cumsum(-1) % 3


@known_answers.for_cases("run_length_encode")
def test_known_answers(case, implementation):
    with jax.enable_x64(True):
        [x] = known_answers.inputs(case).values()
        values, counts, num_runs = jf.run_length_encode(x, implementation=implementation)
        known_answers.assert_output(case, num_runs, "num_runs")
        known_answers.assert_output(case, np.asarray(values)[:num_runs], "unique")
        known_answers.assert_output(case, np.asarray(counts)[:num_runs], "counts")


@pytest.mark.parametrize("kind", [np.uint32, np.uint64, Goldilocks], ids=["u32", "u64", "field"])
def test_coin_flips(kind, implementation, rng):
    with jax.enable_x64(True):
        check_runs(rng.integers(2, size=2**16), kind, implementation)


@pytest.mark.parametrize("length", [0, 1, 2, 31, 33, 256, 257, 2048, 8191, 8193, 300001])
def test_lengths_and_sizes(length, implementation, rng):
    labels = np.stack([labels_with_runs(rng, length, mean) for mean in (1, 2, 50, 30000)])
    for size in (None, 0, length // 3, length + 5) if implementation == "ffi" else (None,):
        check_runs(labels, np.int32, implementation, size)


@pytest.mark.parametrize("shape", [(3, 100), (2, 150001)], ids=str)
@sampling.fields
def test_keys_that_differ_in_one_word(shape, field, implementation, rng):
    def to_keys(labels):
        words = [np.uint32(labels == 1), *[np.ones(shape, np.uint32)] * (field.words - 1)]
        wide = (labels == 2).astype(np.int64) << 40
        return jf.FieldArray(field, tuple(map(jnp.asarray, words[::-1]))), wide

    with jax.enable_x64(True):
        check_runs(labels_with_runs(rng, shape, 3), to_keys, implementation)


def test_many_tiles(gpu, rng):
    for mean_run in (1, 2, 100000):
        check_runs(labels_with_runs(rng, 2**24 + 3, mean_run), np.uint32, "ffi")


def test_keys_without_a_kernel(device, rng):
    labels = labels_with_runs(rng, (2, 50), 2)
    check_runs(labels, np.int8, None)
    check_runs(labels, lambda labels: (np.int32(labels),) * 33, None)


def test_equal_elements_are_one_run(device):
    x = Goldilocks([0, -1, 0, 5, 5]) + Goldilocks([0, 1, 0, 0, 0])
    values, counts, num_runs = jf.run_length_encode(jf.concatenate([x[:3], x[3:] / 5, [1]]), 2)
    assert (values.tolist(), counts.tolist(), int(num_runs)) == ([0, 1], [3, 3], 2)


def test_decoding_inverts_encoding(field, device, rng):
    labels = labels_with_runs(rng, (2, 90), 4)
    x = Exact.random(rng, field, 3)[labels].array
    (values, plain), counts, _ = jf.run_length_encode((x, labels), 60)
    decoded = jf.run_length_decode((values, plain), counts, 93)
    assert_same(decoded[0], jf.pad(x, ((0, 0), (0, 3))))
    np.testing.assert_array_equal(decoded[1][:, :90], labels)


def test_decoding_odd_counts():
    decode = jax.jit(jf.run_length_decode, static_argnums=2)
    values = np.array([5, 6, 7, 8])
    assert decode(values, np.array([0, 2, 0, 1]), 4).tolist() == [6, 6, 8, 0]
    for counts in (
        np.array([0, 2, -3, 1]),
        np.uint32([1, 2**32 - 1, 2, 0]),
        np.array([2, 3, 0, 0]),
    ):
        with pytest.raises(RUN_TIME_ERRORS, match="negative, or do not fit in size=4"):
            decode(values, counts, 4).block_until_ready()
    assert jf.run_length_decode([], [], 2).tolist() == [0, 0]


def test_bad_input():
    with pytest.raises(ValueError, match="jax_enable_x64"):
        jf.run_length_encode(np.array([1, 2**32 + 1], np.uint64))
    with pytest.raises(ValueError, match="3 runs, which do not fit in size=2"):
        jf.run_length_encode((1, 2, 1), 2)
    with pytest.raises(ValueError, match=r"one shape, got \[\(2,\), \(3,\)\]"):
        jf.run_length_encode(([1, 2], KoalaBear([1, 2, 3])))
    with pytest.raises(ValueError, match="rows of 2147483648, but int32 counts end at 2147483647"):
        jax.eval_shape(jf.run_length_encode, jax.ShapeDtypeStruct((2**31,), np.uint32))
    with pytest.raises(TypeError, match="expected integers"):
        jf.run_length_encode([0.5])
    with pytest.raises(ValueError, match="reach 4, which does not fit in size=3"):
        jf.run_length_decode([1, 2], [2, 2], 3)
    with pytest.raises(ValueError, match="negative"):
        jf.run_length_decode([1], [-1], 3)


def test_long_counts_are_checked_where_they_lie(device):
    ones = jnp.ones((2, 20_000), np.int8)
    assert (jf.run_length_decode(ones, ones, 20_000) == 1).all()
    with pytest.raises(ValueError, match="negative, got -1"):
        jf.run_length_decode(ones, ones.at[1, -1].set(-1), 20_000)
    counts = ones.astype(np.int32) * 2**30
    with pytest.raises(ValueError, match=f"reach {20_000 * 2**30}"):
        jax.jit(lambda x: jf.run_length_decode(x, counts, 2**30))(ones)
