import operator

import jax
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import BabyBear, BabyBear4, Goldilocks, KoalaBear, KoalaBear4
from tests import known_answers
from tests.oracle import PRIMES, Exact, assert_same

P = Goldilocks.modulus
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@known_answers.for_cases("add", "sub", "mul", "inverse")
def test_known_answers(case, device):
    function = jf.inverse if case["op"] == "inverse" else getattr(operator, case["op"])
    known_answers.assert_output(case, function(*known_answers.inputs(case).values()))


def test_broadcasting_and_integers_on_either_side(field, x64, rng):
    a, b = Exact.random(rng, field, (3, 1)), Exact.random(rng, field.base, 5)
    integers = b.array.to_numpy()
    result = jax.jit(lambda x: 2**80 - (integers * x + -3))(a.array)
    assert_same(result, 2**80 - (a * b - 3))


def test_huge_python_integers():
    assert int(jax.jit(lambda x: x * (P - 1))(Goldilocks(2))) == P - 2
    assert int(Goldilocks(7) ** ((P - 1) // 2)) == P - 1


def test_powers(field, rng):
    x = Exact.random(rng, field, 6) * Exact(field.base, [[0], [1], [1], [1], [1], [1]])
    for exponent in (0, 1, 7, -1, field.order - 1, -(2**200) - 1):
        assert_same(x.array**exponent, x**exponent)


def test_inverses_of_known_elements(device):
    assert (1 / KoalaBear([2, 0, 4])).tolist() == [1065353217, 0, 1598029825]
    assert (1 / KoalaBear4([0, 1, 0, 0])).tolist() == [0, 0, 0, 710235478]
    assert (1 / BabyBear4([0, 1, 0, 0])).tolist() == [0, 0, 0, 549072524]


def test_an_element_has_only_one_form(device):
    x = Goldilocks([2**32, P - 1, 12345])
    assert_same(Goldilocks(P - 1) + 1, Goldilocks(0))
    assert_same(x / x, Goldilocks.ones(3))


@pytest.mark.parametrize("F", PRIMES, ids=str)
def test_comparisons_order_canonical_integers(F, rng):
    values = Exact.random(rng, F, 40).array.to_numpy()
    for compare in COMPARISONS:
        expected = compare(values[:, None], values)
        np.testing.assert_array_equal(compare(F(values)[:, None], F(values)), expected)
        np.testing.assert_array_equal(compare(int(values[0]), F(values)), expected[0])


def test_equality_across_an_extension():
    assert (KoalaBear4([[5, 0, 0, 0], [5, 0, 0, 1]]) == KoalaBear(5)).tolist() == [True, False]
    assert KoalaBear(1) != "1"


def test_bad_operands():
    x = KoalaBear([1, 2])
    with pytest.raises(TypeError, match="cannot mix KoalaBear and BabyBear"):
        x + BabyBear(1)
    for use in (lambda: x * 0.5, lambda: np.ones(2) - x, lambda: x == 1.0, lambda: x**0.5):
        with pytest.raises(TypeError, match="integer"):
            use()
    with pytest.raises(ValueError, match=r"\(2,\).*\(3,\)"):
        x + KoalaBear([1, 2, 3])
    with pytest.raises(TypeError, match="KoalaBear4 has no order"):
        operator.lt(x, KoalaBear4(1))
    with pytest.raises(ValueError, match=r"in \[0, p\)"):
        operator.lt(x, KoalaBear.modulus)
    with pytest.raises(TypeError, match="could be KoalaBear elements or the coefficients"):
        KoalaBear4(1) + np.array([1, 2, 3, 4])
