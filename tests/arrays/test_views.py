import functools

import jax
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import jaxfield as jf
from jaxfield import KoalaBear, View
from tests.oracle import Exact, assert_same, custom_calls

SIZE = 20000
# shape, strides, offset
WINDOWS = [
    ((130, 67), (1, 130), 5),
    ((3, 65, 2, 33), (5000, -1, 2500, 70), 64),
    ((100,), (-3,), 297),
    ((19, 300), (-1, -21), 6300),
    ((4, 300), (0, 1), 7),
    ((50, 3), (1, 1), 0),
    ((2, 3, 4, 5), (7, 0, 1000, -11), 44),
    ((), (), SIZE - 1),
    ((0, 5), (10**12, 1), 0),
]


def window_of(flat, shape, strides, offset):
    places = np.arange(SIZE)[offset:]
    return flat[as_strided(places, shape, [s * places.itemsize for s in strides])]


@pytest.mark.parametrize("window", WINDOWS, ids=range(len(WINDOWS)))
def test_views_of_floats(window, implementation, rng):
    x, y = rng.random(SIZE, np.float32), rng.random(window[0][-1:], np.float32)
    view, expected = View(x.reshape(100, -1), *window), window_of(x, *window)
    how = {"implementation": implementation}
    np.testing.assert_array_equal(jf.subtract(view, y, **how), expected - y)
    np.testing.assert_array_equal(jf.greater(y, view, **how), y > expected)
    np.testing.assert_array_equal(jf.multiply(view, view, **how), expected * expected)


@pytest.mark.parametrize("window", WINDOWS[:3], ids=range(3))
def test_views_of_fields(window, field, device, rng):
    x, y = Exact.random(rng, field, SIZE), Exact.random(rng, field.base, window[0])
    view, expected = View(x.array, *window), Exact(field, window_of(x.values, *window))
    assert_same(y.array * view, y * expected)
    assert_same(y.array - view, y - expected)
    assert jf.equal(view, expected.array).all()


def test_views_in_division_and_powers(implementation):
    x, how = KoalaBear([2, 0, 4, 5]), {"implementation": implementation}
    backwards = View(x, 3, -1, 2)
    assert_same(jf.divide(8, backwards, **how), KoalaBear([2, 0, 4]))
    assert_same(jf.divide(backwards, 2, **how), KoalaBear([2, 0, 1]))
    assert_same(jf.power(backwards, 2, **how), KoalaBear([16, 0, 4]))
    assert_same(jf.power(backwards, -1, **how) * 4, KoalaBear([1, 0, 2]))
    assert_same(jf.power(backwards, View([1, 9, 0, 9, 20], 3, 2), **how), KoalaBear([4, 1, 2**20]))
    assert_same(jf.power(x[:2], View([9, -1], 2, 0, 1), **how) * 2, KoalaBear([1, 0]))
    assert jf.add(View(np.int8([1, 2, 3]), 2, 2), 1).tolist() == [2, 4]


def test_a_view_is_a_pytree_that_is_read_in_place(device, rng):
    x = rng.random((4, 30), np.float32)
    differences = jax.vmap(lambda row: jf.subtract(View(row, 29, 1, 1), View(row, 29, 1)))
    np.testing.assert_array_equal(differences(x), np.diff(x))
    assert len(custom_calls(differences, x)) == 1
    doubled = jax.jit(functools.partial(jf.multiply, 2))(View(x, (30, 4), (1, 30)))
    np.testing.assert_array_equal(doubled, 2 * x.T)


def test_bad_views():
    x = KoalaBear.zeros((2, 5))
    with pytest.raises(ValueError, match="elements 1 to 10, but the array has 10"):
        View(x, (2, 5), (5, 1), 1)
    with pytest.raises(ValueError, match="elements -1 to 2"):
        View(x, 4, -1, 2)
    with pytest.raises(ValueError, match="needs 2 strides"):
        View(x, (2, 5), (1,))
    with pytest.raises(ValueError, match=r"\(3,\) and \(2, 5\) do not broadcast"):
        jf.add(View(x, 3, 1), x)
    with pytest.raises(TypeError, match="a traced value"):
        jax.jit(lambda offset: View(x, 1, 1, offset))(0)
