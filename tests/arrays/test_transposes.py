import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfield as jf
from tests import known_answers
from tests.oracle import assert_same, custom_calls, random_array

MATRICES = [(1024, 1024), (1024, 6), (6, 1024), (1024, 2048), (2048, 1024), (2048, 2048)]
EDGES = [(0, 3), (1, 1), (1, 9), (2, 2), (63, 65), (129, 127), (5001, 3), (3, 5001), (260, 100)]
EDGES += [(100, 260), (132, 257), (4098, 2), (2, 4098)]


def words(rng, shape):
    return rng.integers(2**32, size=shape, dtype=np.uint32)


@known_answers.for_cases("transpose")
def test_known_answers(case, implementation):
    x, axes = known_answers.inputs(case)["x"], case["params"]["swap_axes"]
    known_answers.assert_output(case, jf.swapaxes(x, *axes, implementation=implementation))


@pytest.mark.parametrize("shape", MATRICES + EDGES, ids=str)
def test_matrices_of_words(shape, implementation, rng):
    x = words(rng, shape)
    np.testing.assert_array_equal(jf.transpose(x, implementation=implementation), x.T)


@pytest.mark.parametrize("width", [1, 2, 3, 4, 8, 31, 32, 70])
def test_batches_of_wide_elements(width, device, rng):
    for shape in [(3, 37, 70), (2, 1000, 16), (700, 3, 5), (2, 64, 128)]:
        x = words(rng, (*shape, width))
        result = jf.swapaxes(x, -3, -2, implementation="ffi")
        np.testing.assert_array_equal(result, x.swapaxes(-3, -2))


def test_field_arrays(field, implementation, rng):
    x = random_array(rng, field, (2, 130, 33))
    expected = jax.tree.map(lambda plane: np.asarray(plane).mT, x)
    assert_same(jf.swapaxes(x, 1, 2, implementation=implementation), expected)


def test_every_permutation(device, rng):
    x = words(rng, (2, 3, 4, 5))
    for axes in itertools.permutations(range(4)):
        np.testing.assert_array_equal(jf.transpose(x, axes), x.transpose(axes))


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", "f4", ">i4", "u8", "f8", "c8"])
def test_plain_dtypes(dtype, device, rng):
    with jax.enable_x64(True):
        for shape in [(35, 19), (35, 19, 4)]:
            x = (rng.integers(2**10, size=shape) % 127).astype(dtype)
            result = jf.swapaxes(x, 0, 1)
            assert result.dtype == x.dtype.newbyteorder("=")
            np.testing.assert_array_equal(result, x.swapaxes(0, 1))


def test_vmap_is_one_call(device, rng):
    x = words(rng, (4, 33, 7))
    function = jax.vmap(jf.transpose)
    np.testing.assert_array_equal(function(x), x.mT)
    assert len(custom_calls(function, x)) == 1
    assert not custom_calls(function, x[:, :3])


def test_floats_can_be_differentiated():
    weights = jnp.arange(6.0).reshape(3, 2)
    gradient = jax.grad(lambda x: (jf.transpose(x, implementation="reference") * weights).sum())
    np.testing.assert_array_equal(gradient(jnp.ones((2, 3))), weights.T)


@pytest.mark.parametrize(
    "shape", [(2**22, 100), (100, 2**22), (2**20, 16, 8), (70000, 3, 8)], ids=str
)
def test_past_the_grid_limits(shape, gpu):
    x = jax.random.bits(jax.random.key(0), shape, np.uint32)
    assert jnp.array_equal(jf.swapaxes(x, 0, 1, implementation="ffi"), x.swapaxes(0, 1))


def test_bad_input():
    x = np.zeros((2, 3, 4), np.uint32)
    with pytest.raises(ValueError, match="each of the 3 axes"):
        jf.transpose(x, (0, 1))
    with pytest.raises(ValueError, match="out of bounds"):
        jf.swapaxes(x, 0, 3)
    with pytest.raises(ValueError, match="no kernel"):
        jf.transpose(x, (2, 1, 0), implementation="ffi")
    for wide in (np.array([[1, 2**32 + 1]], np.uint64), [[1, 2**63 + 1]]):
        with pytest.raises(ValueError, match="jax_enable_x64"):
            jf.transpose(wide)
