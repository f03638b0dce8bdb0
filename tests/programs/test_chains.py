"""Plain operators under jit."""

import jax
import pytest

import jaxfield as jf
from jaxfield import Goldilocks2, KoalaBear, KoalaBear4
from tests.oracle import Exact, assert_same, custom_calls
from workloads.constraints import random_function


def chain(x, y, length=75):
    for _ in range(length):
        x, y = x * y + x, x * y * y
    return x + y


@pytest.mark.parametrize(("field", "shape"), [(Goldilocks2, (300,)), (KoalaBear4, ())], ids=str)
def test_a_long_chain_is_one_kernel(field, shape, device, rng):
    x, y = (Exact.random(rng, field, shape) for _ in range(2))
    assert_same(jax.jit(chain)(x.array, y.array), chain(x, y))
    assert len(custom_calls(chain, x.array, y.array)) == 1


def test_a_short_expression_is_left_to_xla(device):
    x = KoalaBear.ones(1000)
    assert not custom_calls(lambda a, b: a * b - a * a + 1, x, x)


def test_random_functions_that_broadcast(device, rng):
    function = random_function(rng, 120, 2**20)
    types = [(KoalaBear, (3, 1)), (KoalaBear4, (5,)), (KoalaBear4, ())]
    inputs = [Exact.random(rng, *pair) for pair in types]
    assert_same(jax.jit(function)(*(x.array for x in inputs)), function(*inputs))


def test_values_from_the_middle_of_a_chain(device, rng):
    def powers(x):
        values = [x]
        for _ in range(30):
            values.append(values[-1] * x + 1)
        return values[::-1][::7]

    x = Exact.random(rng, Goldilocks2, 10)
    for ours, expected in zip(jax.jit(powers)(x.array), powers(x), strict=True):
        assert_same(ours, expected)


def test_a_chain_that_an_inner_trace_reads_first(device, rng):
    def function(x, y):
        outer = chain(x, y, 5)
        looped = jax.lax.fori_loop(0, 2, lambda _, z: chain(z, outer, 5), x)
        return jax.vmap(lambda z: z * outer[0] * outer[1])(looped) + outer

    x, y = (Exact.random(rng, KoalaBear4, 4) for _ in range(2))
    outer = chain(x, y, 5)
    expected = chain(chain(x, outer, 5), outer, 5) * outer[0] * outer[1] + outer
    assert_same(jax.jit(function)(x.array, y.array), expected)


def test_moves_between_products(device, rng):
    def function(x, turn):
        for _ in range(20):
            x = turn(x) * x + 1
        return x

    x = Exact.random(rng, Goldilocks2, 6)
    assert_same(jax.jit(lambda x: function(x, jf.flip))(x.array), function(x, lambda x: x[::-1]))
