import functools
import operator

import numpy as np
import pytest

import jaxfield as jf
from tests import known_answers, sampling
from tests.oracle import Exact, assert_gpu_matches_cpu, assert_same, random_array

# shape, axis
SHAPES = [((2, 70), -1), ((0, 3), 1), ((1,), 0), ((5000, 3), 1), ((3, 15873), 1), ((2, 300, 19), 1)]


def check_scan(x, axis, product, exclusive, reverse, implementation):
    """Each output is its neighbour combined with one input, which fixes them all."""
    function, combine = (jf.cumprod, operator.mul) if product else (jf.cumsum, operator.add)
    result = function(x.array, axis, exclusive, reverse, implementation=implementation)
    order = np.s_[..., :: -1 if reverse else 1]
    x, result = x.moveaxis(axis, -1)[order], Exact.of(result).moveaxis(axis, -1)[order]
    first = x[..., :1] * 0 + int(product) if exclusive else x[..., :1]
    rest = combine(result[..., :-1], x[..., :-1] if exclusive else x[..., 1:])
    np.testing.assert_array_equal(result.values, np.concatenate([first.values, rest.values], -2))


@known_answers.for_cases("prefix_sum", "prefix_product")
def test_known_answers(case, implementation):
    function, params = jf.cumsum if case["op"] == "prefix_sum" else jf.cumprod, case["params"]
    [x] = known_answers.inputs(case).values()
    result = function(
        x, -1, not params["inclusive"], params["reverse"], implementation=implementation
    )
    known_answers.assert_output(case, result)


@pytest.mark.parametrize("product", [False, True])
@sampling.fields
def test_scans(field, product, implementation, rng):
    for shape, axis in SHAPES if implementation == "ffi" else SHAPES[:1]:
        x = Exact.random(rng, field, shape)
        x.values[(x.values == 0).all(-1)] = 1  # a zero would hide every later mistake
        exclusive = bool(rng.integers(2))
        check_scan(x, axis, product, exclusive, product, implementation)
        check_scan(x, axis, product, not exclusive, not product, implementation)


@pytest.mark.parametrize(
    ("shape", "axis"), [((200001,), 0), ((70001, 2), 0), ((7, 1100), 0)], ids=str
)
def test_scans_in_several_chunks(shape, axis, device, rng):
    x = rng.integers(jf.BabyBear.modulus, size=shape)
    assert_same(jf.cumsum(jf.BabyBear(x), axis), jf.BabyBear(x.cumsum(axis)))
    backwards = x[::-1].cumsum(axis)[::-1] - x
    assert_same(jf.cumsum(jf.BabyBear(x), axis, True, True), jf.BabyBear(backwards))


@pytest.mark.parametrize("shape", [(2**23 + 5,), (37, 100003)], ids=str)
def test_large_scans_match_the_cpu(shape, field, gpu, rng):
    x = random_array(rng, field, shape)
    for function in (jf.cumsum, functools.partial(jf.cumprod, reverse=True), jf.prod, jf.inverse):
        assert_gpu_matches_cpu(function, x)


def test_bad_input():
    with pytest.raises(ValueError, match="out of bounds"):
        jf.cumsum(jf.KoalaBear(1))
    with pytest.raises(TypeError, match="expected a field array"):
        jf.cumprod([1, 2])
