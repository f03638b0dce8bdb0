"""One suite of laws for every field."""

import jax
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxfield as jf
from tests.oracle import FIELDS, USERS_FIELDS, Exact, assert_same

pytestmark = pytest.mark.parametrize("F", FIELDS + USERS_FIELDS, ids=str)
COUNT = 6


def draw(data, field):
    p = field.modulus
    near_edge = st.builds(
        int.__add__, st.sampled_from([0, 2**31, 2**32, p // 2]), st.integers(-2, 2)
    )
    element = st.tuples(*[st.integers(0, p - 1) | near_edge] * field.degree)
    return Exact(field, data.draw(st.lists(element, min_size=COUNT, max_size=COUNT)))


@given(data=st.data())
def test_ring_operations_match_python_integers(F, data):
    a, b, s = draw(data, F), draw(data, F), draw(data, F.base)
    for x, y in [(a, b), (a, s), (s, a)]:
        assert_same(x.array + y.array, x + y)
        assert_same(x.array - y.array, x - y)
        assert_same(x.array * y.array, x * y)
    assert_same(-a.array, -a)


@given(data=st.data())
def test_ring_laws(F, data):
    a, b, c = (draw(data, F).array for _ in range(3))
    assert_same((a + b) + c, a + (b + c))
    assert_same((a * b) * c, a * (b * c))
    assert_same(a * (b + c), a * b + a * c)
    assert_same(a * F.ones(COUNT), a + F.zeros(COUNT))


@given(data=st.data())
def test_inverse(F, data):
    a = draw(data, F).array
    assert_same(a * jf.inverse(a), jf.where(a == 0, 0, F.ones(COUNT)))
    assert_same(jf.inverse(jf.inverse(a)), a)


@given(data=st.data())
def test_frobenius_is_additive(F, data):
    a, b, p = draw(data, F).array, draw(data, F).array, F.modulus
    assert_same((a + b) ** p, a**p + b**p)


def test_the_root_of_unity_has_its_full_order(F):
    root = Exact.of(F.root_of_unity(1 << F.two_adicity))
    assert_same((root ** (1 << F.two_adicity - 1)).array, F(-1))


def test_random_elements_are_uniform(F):
    values = F.random(jax.random.key(1), 4096).to_numpy().reshape(4096, -1)
    assert values.max() < F.modulus
    assert len(set(values.ravel().tolist())) > 0.999 * min(values.size, F.modulus)
    low = min(F.modulus, 1024)
    for fractions in (values / (F.modulus - 1), values % low / (low - 1)):
        assert abs(fractions.mean(0) - 0.5).max() < 0.02
