import jax
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import Goldilocks, KoalaBear, KoalaBear4
from tests.oracle import EXTENSIONS, PRIMES, Exact, assert_same, custom_calls
from workloads.constraints import random_function


@pytest.mark.parametrize("F", PRIMES, ids=str)
@pytest.mark.parametrize("operations", [6, 400])
def test_random_functions(F, operations, implementation, rng):
    function = random_function(rng, operations, 2**20)
    for fields in [(F, F.extension, F)] + [(F, F, F)] * (implementation == "ffi"):
        shapes = [(2, 1, 1025), (3, 1025), ()] if operations < 100 else [(5, 1), (3,), ()]
        inputs = [
            Exact.random(rng, field, shape) for field, shape in zip(fields, shapes, strict=True)
        ]
        result = jf.fuse(function, implementation=implementation)(*(x.array for x in inputs))
        assert_same(result, function(*inputs))


def test_pytrees_division_and_captured_arrays(implementation, rng):
    row, alpha = Exact.random(rng, KoalaBear, 5).array, Exact.random(rng, KoalaBear4).array

    def function(pair, power, *, scale):
        a, b = pair["a"], pair["b"]
        return (
            {"ratio": (a - row) / (b + alpha) ** power / 3, "small": jf.add(-b, 1) ** -1},
            a,
            scale * scale,
            7,
        )

    pair = {"a": Exact.random(rng, KoalaBear, (3, 5)).array, "b": KoalaBear([[1], [2], [3]])}
    fused = jf.fuse(function, implementation=implementation)
    *results, seven = fused(pair, 2, scale=alpha)
    *expected, _ = function(pair, 2, scale=alpha)
    assert seven == 7
    jax.tree.map(assert_same, results, expected, is_leaf=lambda x: isinstance(x, jf.FieldArray))


def test_single_elements_empty_arrays_and_nesting(implementation):
    square = jf.fuse(lambda x: x * x, implementation=implementation)
    assert_same(square(Goldilocks(-3)), Goldilocks(9))
    assert square(Goldilocks.zeros((0, 3))).shape == (0, 3)
    assert_same(jf.fuse(lambda x: square(x) + x**0)(Goldilocks([2, 3])), Goldilocks([5, 10]))


def test_a_cpu_leaves_light_functions_to_xla(device):
    x = KoalaBear.ones(256)
    assert len(custom_calls(jf.fuse(lambda x: x * x - x), x)) == (device == "cuda")
    assert len(custom_calls(jf.fuse(lambda x: 1 / x), x)) == 1


@pytest.mark.parametrize("field", EXTENSIONS, ids=str)
def test_squares(field, device, rng):
    def function(x, y):
        shared = x * y
        return x * x + y * (y * x) + (x + 1) * y * (x + 1) + shared * x + shared

    x, y = Exact.random(rng, field, 300), Exact.random(rng, field, 300)
    assert_same(jf.fuse(function)(x.array, y.array), function(x, y))


def test_light_functions_of_short_rows_are_left_to_xla(device):
    product = jf.fuse(lambda x, y: x * y)
    for function in (product, jax.vmap(product, (0, None))):
        assert not custom_calls(function, KoalaBear.ones((9, 8)), KoalaBear.ones(8))


def test_chains_of_wide_products_are_not_left_to_xla(device):
    def chain(x):
        return x * x * x * x + 1

    narrow, wide = KoalaBear.ones(8), jf.Goldilocks2.ones(8)
    for function in (jf.fuse(chain), lambda x: jf.sumcheck.first_violation(chain, [x])):
        assert [len(custom_calls(function, x)) for x in (narrow, wide)] == [0, 1]
    assert len(custom_calls(lambda x: x**7, wide)) == 1


def test_it_is_one_call_with_run_time_challenges(device, rng):
    x, alphas = Exact.random(rng, KoalaBear, 300), Exact.random(rng, KoalaBear4, 3)
    mapped = jax.vmap(lambda alpha: jf.fuse(lambda x: (x + alpha) ** 3)(x.array))
    assert_same(mapped(alphas.array), (x + alphas[:, None]) ** 3)
    assert len(custom_calls(mapped, alphas.array)) == 1


def test_many_short_rows_with_their_own_challenges(device, rng):
    x, alphas = Exact.random(rng, KoalaBear, (300, 5)), Exact.random(rng, KoalaBear4, 300)
    mapped = jax.vmap(jf.fuse(lambda x, alpha: (x + alpha) ** 3, implementation="ffi"))
    assert_same(mapped(x.array, alphas.array), (x + alphas[:, None]) ** 3)


def test_bad_functions():
    x = KoalaBear([1, 2])
    for message, function in {
        "cannot compare a field value, branch on it": lambda a: a if a else -a,
        "not elementwise": jf.sum,
        "expected integers": lambda a: a * 0.5,
        "cannot mix": lambda a: a + Goldilocks(1),
    }.items():
        with pytest.raises(TypeError, match=message):
            jf.fuse(function)(x)
    with pytest.raises(IndexError, match="no axis to index"):
        jf.sumcheck.round_polynomial(lambda a: a[0], [x])
    with pytest.raises(ValueError, match="broadcast"):
        jf.fuse(lambda a, b: a + b)(x, KoalaBear.ones(3))


@pytest.mark.parametrize("make", [np.array, list], ids=["array", "list"])
def test_operands_are_taken_by_value(make):
    def function(a):
        k = make([2])
        x = a * k
        k[0] += 1
        return x + a * k

    assert jf.fuse(function)(KoalaBear([1])).tolist() == [5]
    polynomial = jf.sumcheck.round_polynomial(lambda a: function(a)[0], [KoalaBear([1, 1])])
    assert int(polynomial[0]) == 5


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a * a.T,
        lambda a: a.reshape(2, 2),
        lambda a: a[None][0],
        lambda a: a * len(a),
        lambda a: a @ a,
        lambda a: a * [a, a],
        np.transpose,
        np.sum,
    ],
)
def test_moves_are_refused(function):
    with pytest.raises(TypeError, match=r"is elementwise|cannot be traced"):
        jf.fuse(function)(KoalaBear([[1, 2], [3, 4]]))


def test_results_have_the_plain_functions_types(implementation):
    def function(a, b):
        return a**0, b**0 * a, a * a.shape[-1], b * 0, (a**0) ** -1 + 1

    a, b = KoalaBear([[1, 2], [3, 4]]), KoalaBear4.ones((3, 1, 1))
    results = jf.fuse(function, implementation=implementation)(a, b)
    for result, expected in zip(results, function(a, b), strict=True):
        assert_same(result, expected)
