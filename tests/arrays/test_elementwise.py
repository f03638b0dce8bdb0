import functools
import operator

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import BabyBear, BabyBear4, Goldilocks, KoalaBear, KoalaBear4
from tests import known_answers, sampling
from tests.oracle import PRIMES, Exact, assert_same, custom_calls

P = Goldilocks.modulus
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
NAMES = ["add", "subtract", "multiply", "divide", "power", "minimum", "maximum", *COMPARISONS]


@known_answers.for_cases("add", "sub", "mul", "inverse")
def test_known_answers(case, implementation):
    function = getattr(jf, {"sub": "subtract", "mul": "multiply"}.get(case["op"], case["op"]))
    result = function(*known_answers.inputs(case).values(), implementation=implementation)
    known_answers.assert_output(case, result)


def test_ring_operations(pairing, implementation, rng):
    shapes = [((2, 1, 37), (3, 1))]
    if implementation == "ffi":
        shapes += [((1025,), (1025,)), ((300, 3), (3,)), ((), ()), ((0, 2), (2,))]
    for x_shape, y_shape in shapes:
        x, y = Exact.random(rng, pairing[0], x_shape), Exact.random(rng, pairing[1], y_shape)
        for function, expected in [(jf.add, x + y), (jf.subtract, x - y), (jf.multiply, x * y)]:
            assert_same(function(x.array, y.array, implementation=implementation), expected)


@pytest.mark.parametrize("length", [1, 4095, 4097, 70001])
def test_batched_inverse(field, length, device, rng):
    x = Exact.random(rng, field, length)
    x.values[rng.integers(length, size=3)] = 0
    is_zero = (x.values == 0).all(-1, keepdims=True)
    inverse = Exact.of(jf.inverse(x.array, implementation="ffi"))
    assert_same((x * inverse).array, Exact(field.base, 1 - is_zero).astype(field))
    assert not inverse.values[is_zero[:, 0]].any()


@sampling.fields
def test_arrays_of_exponents(field, implementation, rng):
    x = Exact.random(rng, field, 3) * Exact(field.base, [[0], [1], [1]])
    for exponents in (jnp.array([0, 5, -1, -(2**31)]), [0, 2**200, -(2**63), field.order - 1]):
        result = jf.power(x.array[:, None], exponents, implementation=implementation)
        expected = np.stack([(x ** int(e)).values for e in exponents], 1)
        assert_same(result, Exact(field, expected))


@pytest.mark.parametrize("dtype", ["i1", "u4", ">i8", "u8"])
def test_exponents_of_every_width(dtype, x64, device):
    limits = np.iinfo(dtype)
    exponents = np.array([limits.min, limits.max, 3], dtype)
    expected = [pow(7, int(e), P) for e in exponents]
    assert (Goldilocks(7) ** exponents).tolist() == expected
    if x64:
        assert (
            jax.jit(operator.pow)(Goldilocks(7), exponents.astype(dtype[-2:])).tolist() == expected
        )


@pytest.mark.parametrize("name", NAMES)
def test_floats_match_jax_numpy(name, implementation):
    special = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, -3.0, 3e38, np.inf, -np.inf, np.nan]
    # Whole arrays, as XLA turns division by a broadcast into a product, and inf / 3e38 into NaN.
    x, y = np.meshgrid(np.float32(special), np.float32(special))
    ours, theirs = getattr(jf, name)(x, y, implementation=implementation), getattr(jnp, name)(x, y)
    assert ours.dtype == theirs.dtype
    np.testing.assert_allclose(ours, theirs, rtol=2e-6 * (name in ("power", "divide")))
    numbers = ~np.isnan(theirs)
    np.testing.assert_array_equal(np.signbit(ours)[numbers], np.signbit(theirs)[numbers])


@pytest.mark.parametrize("dtype", ["i1", "u4", "f2", "f4"])
def test_plain_arrays_promote_as_in_jax_numpy(dtype, device):
    x = np.arange(1, 7).astype(dtype)

    def results(module):
        def calls(x, row):
            return {name: [getattr(module, name)(x, y) for y in (row, 3, 1.5)] for name in NAMES}

        return jax.jit(calls)(x, x[::-1])

    close = functools.partial(np.testing.assert_allclose, rtol=1e-6, strict=True)
    jax.tree.map(close, results(jf), results(jnp))
    if dtype != "f4":
        with pytest.raises(ValueError, match="no kernel"):
            jf.add(x, x, implementation="ffi")


def test_cheap_operations_fuse_by_default(device):
    x = KoalaBear4.ones(8)
    assert not custom_calls(lambda x: (x + x - 1 == x, jf.add(x.planes[0], 1.0)), x)
    assert len(custom_calls(lambda x: x * x, x)) == (device == "cpu")
    assert not custom_calls(lambda x: x * x, KoalaBear.ones(8))


def test_broadcasting_and_integers_on_either_side(field, x64, rng):
    a, b = Exact.random(rng, field, (3, 1)), Exact.random(rng, field.base, 7)
    integers = b.array.to_numpy()
    result = jax.jit(lambda x: 2**80 - (integers * x + -3))(a.array)
    assert_same(result, 2**80 - (a * b - 3))


def test_a_cached_constant_outlives_donation():
    donate = jax.jit(lambda x: x + x, donate_argnums=0)
    for _ in range(2):
        for x in (KoalaBear(41), KoalaBear(0) + 41, jf.where(False, KoalaBear(0), 41)):
            assert int(donate(x)) == 82


def test_huge_python_integers():
    assert int(jax.jit(lambda x: x * (P - 1))(Goldilocks(2))) == P - 2
    assert int(Goldilocks(7) ** ((P - 1) // 2)) == P - 1


@sampling.fields
def test_powers(field, implementation, rng):
    x = Exact.random(rng, field, 6) * Exact(field.base, [[0], [1], [1], [1], [1], [1]])
    for exponent in (0, 1, 7, -1, field.order - 1, -(2**200) - 1):
        assert_same(jf.power(x.array, exponent, implementation=implementation), x**exponent)


def test_inverses_of_known_elements(device):
    assert (1 / KoalaBear([2, 0, 4])).tolist() == [1065353217, 0, 1598029825]
    assert (1 / KoalaBear4([0, 1, 0, 0])).tolist() == [0, 0, 0, 710235478]
    assert (1 / BabyBear4([0, 1, 0, 0])).tolist() == [0, 0, 0, 549072524]


def test_an_element_has_only_one_form(device):
    x = Goldilocks([2**32, P - 1, 12345])
    assert_same(Goldilocks(P - 1) + 1, Goldilocks(0))
    assert_same(x / x, Goldilocks.ones(3))


@pytest.mark.parametrize("F", PRIMES, ids=str)
def test_comparisons_order_canonical_integers(F, implementation, rng):
    values = Exact.random(rng, F, 40).array.to_numpy()
    for name in [*COMPARISONS, "minimum", "maximum"]:
        result = getattr(jf, name)(F(values)[:, None], F(values), implementation=implementation)
        np.testing.assert_array_equal(result, getattr(np, name)(values[:, None], values))


def test_comparison_operators():
    values = np.array([4, 5, 6])
    for compare in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
        np.testing.assert_array_equal(compare(KoalaBear(values), 5), compare(values, 5))
        np.testing.assert_array_equal(compare(5, KoalaBear(values)), compare(5, values))


def test_equality_across_an_extension(implementation):
    x = KoalaBear4([[5, 0, 0, 0], [5, 0, 0, 1]])
    assert jf.equal(x, KoalaBear(5), implementation=implementation).tolist() == [True, False]
    assert KoalaBear(1) != "1"


def test_large_repeated_odd_rows_take_the_kernel_on_a_gpu(device):
    def calls(function, field, length):
        return len(custom_calls(function, field.ones((1025, length)), KoalaBear4.ones(length)))

    assert [calls(jf.multiply, KoalaBear, n) for n in (1024, 1025)] == [device == "cpu", 1]
    assert [calls(jf.add, KoalaBear4, n) for n in (1028, 1025)] == [0, device == "cuda"]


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
