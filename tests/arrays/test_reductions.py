import functools
import operator

import numpy as np
import pytest

import jaxfield as jf
from jaxfield import KoalaBear, KoalaBear4
from tests import known_answers, sampling
from tests.oracle import Exact, assert_gpu_matches_cpu, assert_same, random_array

# x's shape, y's shape, axis
DOTS = [
    ((3, 0), (0,), -1),
    ((0, 3), (3,), -1),
    ((37, 1), (1,), -1),
    ((37, 5), (37, 5), -1),
    ((9, 36), (36,), -1),
    ((2, 2049), (2049,), -1),
    ((4100,), (4100,), -1),
    ((0, 3), (0,), 0),
    ((7, 530), (7,), 0),
    ((301, 8), (301,), 0),
    ((70, 5), (70, 5), 0),
]
BROADCASTS = [
    ((3, 1, 40), (1, 4, 40), -1),
    ((40,), (2, 3, 40), -1),
    ((2, 1, 2, 1, 2, 1, 2, 1, 3), (1, 2, 1, 2, 1, 2, 1, 2, 3), -1),
    ((2, 6, 5), (2, 6, 1), 1),
    ((2, 6, 5), (3, 1, 6, 5), -2),
    ((6, 2, 5), (6, 2, 1), 0),
    ((6, 2, 5), (6, 5), 0),
    ((6, 1, 5), (6, 3, 1), 0),
]


def check_vecdot(rng, fields, shapes, implementation):
    for x_shape, y_shape, axis in shapes:
        x, y = Exact.random(rng, fields[0], x_shape), Exact.random(rng, fields[1], y_shape)
        result = jf.vecdot(x.array, y.array, axis, implementation=implementation)
        assert_same(result, (x.moveaxis(axis, -1) * y.moveaxis(axis, -1)).sum())


@known_answers.for_cases("dot")
def test_known_answers(case, implementation):
    x, scalars = known_answers.inputs(case).values()
    axis = case["params"]["axis"] and -1
    known_answers.assert_output(case, jf.vecdot(x, scalars, axis, implementation=implementation))


@sampling.pairings
def test_vecdot(pairing, implementation, rng):
    check_vecdot(rng, pairing, DOTS if implementation == "ffi" else DOTS[::4], implementation)


def test_vecdot_broadcasts(implementation, rng):
    second = KoalaBear4 if implementation == "ffi" else KoalaBear  # which compiles sooner
    check_vecdot(rng, (KoalaBear, second), BROADCASTS, implementation)


@pytest.mark.parametrize(
    "shape", [(67, 2**15), (5, 2**19 + 1), (2**19 + 3, 8), (2**18, 9), (2**17, 17)], ids=str
)
def test_large_vecdots_match_the_cpu(shape, pairing, gpu, rng):
    x = random_array(rng, pairing[0], shape)
    for axis in (0, -1):
        y = random_array(rng, pairing[1], (shape[axis],))
        assert_gpu_matches_cpu(functools.partial(jf.vecdot, axis=axis), x, y)


@pytest.mark.parametrize("as_stored", [False, True])
def test_the_largest_words_do_not_overflow(field, as_stored, implementation):
    p, n = field.modulus, 2**18 + 2
    largest = -pow(2**32, -1, p) if as_stored and p < 2**32 else -1
    x = Exact(field, [largest] * field.degree)
    table = jf.broadcast_to(x.array, (n, 2))
    expected = x * x * Exact(field.base, [[n], [n]])
    assert_same(jf.vecdot(table, table[:, 0], 0, implementation=implementation), expected)
    assert_same(jf.vecdot(table.T, table[:, 0], implementation=implementation), expected)


@sampling.fields
def test_sum(field, implementation, rng):
    x = Exact.random(rng, field, (3, 700, 5))
    total = functools.partial(jf.sum, x.array, implementation=implementation)
    assert_same(total(), x.sum().sum().sum())
    assert_same(total(1, keepdims=True), x.sum(1)[:, None])
    assert_same(total((-1, 0)), x.sum().sum(0))
    assert_same(total(()), x)
    assert_same(jf.sum(field.zeros((2, 0)), 1, implementation=implementation), field.zeros(2))


@sampling.fields
def test_prod(field, implementation, rng):
    for shape in [(5, 2)] + [(1, 3), (4099, 1), (131, 20)] * (implementation == "ffi"):
        x = Exact.random(rng, field, shape)
        x.values[(x.values == 0).all(-1)] = 1
        expected = functools.reduce(operator.mul, (x[i] for i in range(shape[0])))
        assert_same(jf.prod(x.array, 0, implementation=implementation), expected)
        assert_same(jf.prod(x.array.T, -1, implementation=implementation), expected)
    assert_same(jf.prod(field.zeros(0), implementation=implementation), field.ones())


@sampling.fields
def test_powers(field, implementation, rng):
    x = Exact.random(rng, field, 2)
    for n in (0, 1, 11) + (2, 257, 4096, 4097) * (implementation == "ffi"):
        powers = Exact.of(jf.powers(x.array, n, implementation=implementation))
        assert powers.shape == (2, n)
        assert_same(powers[:, :1].array, field.ones((2, min(n, 1))))
        assert_same(powers[:, 1:].array, powers[:, :-1] * x[:, None])


@pytest.mark.parametrize("rows, n", [(4001, 1), (333, 19), (130, 53)])
def test_powers_of_many_elements(field, rows, n, device, rng):
    x = Exact.random(rng, field, rows)
    powers = jf.powers(x.array, n, implementation="ffi")
    assert_same(powers[:, 0], field.ones(rows))
    assert_same(powers[:, 1:], Exact.of(powers)[:, :-1] * x[:, None])


@pytest.mark.parametrize(
    "shapes", [((5,), (5,)), ((3, 5), (5,)), ((5,), (2, 5, 4)), ((2, 1, 3, 5), (6, 5, 4))], ids=str
)
def test_matmul(shapes, implementation, rng):
    a, b = (rng.integers(2**62, size=shape).astype(object) for shape in shapes)
    result = jf.matmul(KoalaBear(a), KoalaBear(b), implementation=implementation)
    assert_same(result, KoalaBear(a @ b))
    assert_same(a @ KoalaBear(b), result)


def test_bad_input():
    x = KoalaBear.zeros((2, 3))
    with pytest.raises(ValueError, match=r"axis 1 of shape \(2, 3\) and axis 0 of shape \(1,\)"):
        jf.vecdot(x, KoalaBear.zeros(1))
    with pytest.raises(ValueError, match="must broadcast"):
        jf.vecdot(x, KoalaBear.zeros((4, 3)))
    with pytest.raises(ValueError, match=r"shapes \(2, 3\) and \(2, 3\)"):
        x @ x
    with pytest.raises(ValueError, match="out of bounds"):
        jf.sum(x, 2)
    with pytest.raises(TypeError, match="expected a field array, got ndarray"):
        jf.sum(np.arange(3))
    with pytest.raises(ValueError, match="n must be between 0"):
        jf.powers(x, -1)
