"""Products, quotients and roots against Python integers."""

import jax
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import KoalaBear, poly
from tests.oracle import FIELDS, MERSENNE31, RUN_TIME_ERRORS, USERS_FIELDS, Exact, assert_same

SOME_FIELDS = [jf.Goldilocks, jf.KoalaBear5, MERSENNE31]


def schoolbook(a, b):
    length = a.shape[-1] + b.shape[-1] - 1
    terms = [(a * b[..., i : i + 1]).padded(length) for i in range(b.shape[-1])]
    return sum(Exact(x.field, np.roll(x.values, i, -2)) for i, x in enumerate(terms))


@pytest.mark.parametrize("field", FIELDS + USERS_FIELDS, ids=str)
def test_multiply(field, device, rng):
    a, b = Exact.random(rng, field, (2, 1, 37)), Exact.random(rng, field.base, (3, 29))
    assert_same(poly.multiply(a.array, b.array), schoolbook(a, b))
    largest = Exact(field, np.full((33, field.degree), field.modulus - 1, object))
    assert_same(poly.multiply(largest.array, largest.array), schoolbook(largest, largest))


@pytest.mark.parametrize("field", SOME_FIELDS, ids=str)
def test_divmod(field, device, rng):
    q, b, r = (Exact.random(rng, field, shape) for shape in [(2, 11), 6, (2, 5)])
    b.values[-1, 0] = 3
    quotient, remainder = poly.divmod((schoolbook(q, b) + r.padded(16)).array, b.array)
    assert_same(quotient, q)
    assert_same(remainder, r)


@pytest.mark.parametrize("field", SOME_FIELDS, ids=str)
def test_from_roots(field, device, rng):
    roots = Exact.random(rng, field, (2, 11))
    expected = roots[:, :1] * 0 + 1
    for i in range(11):
        factor = Exact(field, np.stack([-roots.values[:, i], expected.values[:, -1]], 1))
        expected = schoolbook(expected, factor)
    assert_same(poly.from_roots(roots.array), expected)


def test_tiny_sizes():
    F = KoalaBear
    assert poly.multiply(F([]), F([1, 2])).shape == (0,)
    assert poly.multiply(F([3]), [1, 2]).tolist() == [3, 6]
    assert [poly.from_roots(F(roots)).tolist() for roots in ([], [-5])] == [[1], [5, 1]]
    for a, b, expected in [([4, 6], [2], ([2, 3], [])), ([7], [1, 2, 3], ([], [7, 0]))]:
        assert tuple(x.tolist() for x in poly.divmod(F(a), b)) == expected


def test_a_divisor_needs_a_leading_coefficient():
    with pytest.raises(ValueError, match="no coefficients"):
        poly.divmod(KoalaBear([1]), [])
    with pytest.raises(ValueError, match="last coefficient is zero"):
        poly.divmod(KoalaBear([1, 2]), [1, 0])
    with pytest.raises(RUN_TIME_ERRORS, match="last coefficient is zero"):
        jax.block_until_ready(jax.jit(poly.divmod)(KoalaBear([1, 2]), KoalaBear([1, 0])))
