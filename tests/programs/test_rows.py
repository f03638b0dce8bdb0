import jax
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import Goldilocks, KoalaBear, KoalaBear4
from jaxfield.poseidon2 import PLONKY3_KOALABEAR
from tests import sampling
from tests.oracle import FIELDS, MERSENNE31, PRIMES, Exact, assert_same, custom_calls, random_array
from tests.programs.test_passes import COLUMNS, SCALARS, random_constraints
from workloads import airs


@sampling.cases("field", FIELDS, [KoalaBear4])
def test_random_constraints(field, implementation, rng):
    function = random_constraints(rng)
    x, s = Exact.random(rng, field.base, (COLUMNS, 77)), Exact.random(rng, field, SCALARS)
    total, values = function(x, s)
    scalars = s.array

    def run(pick):
        fn = lambda x: pick(*function(x, scalars))  # noqa: E731
        return jf.map_rows(fn, [x.array], implementation=implementation)

    assert_same(run(lambda total, _: total), total)
    for ours, expected in zip(run(lambda _, values: tuple(values[:9])), values, strict=False):
        assert_same(ours, expected)


@pytest.mark.parametrize("length", [0, 1, 31, 33, 1000, 2**14 + 1])
def test_lengths(length, device, rng):
    x, alpha = random_array(rng, KoalaBear, (40, length)), random_array(rng, KoalaBear4, ())

    def function(x):
        return jf.vecdot(x[1:] * x[:-1] - 3, jf.powers(alpha, 39), axis=0)

    expected = jf.sum((x[1:] * x[:-1] - 3) * jf.powers(alpha, 39)[:, None], 0)
    assert_same(jf.map_rows(function, [x]), expected)


def test_array_functions_and_the_shapes_of_results(implementation, rng):
    matrix, vector = random_array(rng, KoalaBear, (2, 3, 9)), random_array(rng, KoalaBear4, (3, 9))
    alpha, mix = random_array(rng, KoalaBear4, ()), np.arange(6).reshape(3, 2)

    def function(m, v):
        return (
            m @ v + alpha,
            jf.stack([m.T @ [5, 7], jf.flip(m[0]), jf.roll(m[1], 1)], 1),
            jf.sum(m @ mix) * jf.prod(m[0]) - jf.vecdot(v, jf.powers(v[0], 3)),
            jf.concatenate([m.ravel()[::2], m[:, -1] ** 2]),
        )

    results = jf.map_rows(function, [matrix, vector], implementation=implementation)
    for row in (0, 8):
        for ours, plain in zip(results, function(matrix[..., row], vector[:, row]), strict=True):
            assert_same(ours[..., row], plain)


@sampling.cases("F", [*PRIMES], [Goldilocks])
def test_what_a_witness_needs(F, implementation, rng):
    x = Exact.random(rng, F, (2, 70))
    x.values[1, :5] = x.values[0, :5]

    def witness(x):
        a, b = x
        flags = [
            jf.where(c, 1, 0) for c in (a == b, a < b, (a >= 2) & (a != b), ~(b > a) | (b == 0))
        ]
        return jf.stack([jf.inverse(a - b), *flags, *jf.bits(a, 33), *jf.bits(b, 8, width=8)])

    def on_integers(a, b):
        flags = [a == b, a < b, a >= 2 and a != b, b <= a or b == 0]
        digits = [a >> k & 1 for k in range(33)] + [b >> 8 * k & 255 for k in range(8)]
        return [pow(a - b, F.modulus - 2, F.modulus), *flags, *digits]

    table = jf.map_rows(witness, [x.array], implementation=implementation)
    assert table.T.tolist() == [*map(on_integers, *x.values[..., 0])]


def test_the_poseidon2_trace(device, rng):
    inputs = random_array(rng, KoalaBear, (16, 100))
    trace = jf.map_rows(airs.poseidon2_row, [inputs])
    assert_same(trace[-16:].T, jf.poseidon2.permute(PLONKY3_KOALABEAR, inputs.T))
    airs.poseidon2().check(trace)


def test_a_field_of_the_users_own(device, rng):
    x = Exact.random(rng, MERSENNE31, (50, 9))
    assert_same(jf.map_rows(lambda x: x[1:] * x[:-1] + 2, [x.array]), x[1:] * x[:-1] + 2)


def test_vmap_over_tables_and_challenges(device, rng):
    x, alphas = Exact.random(rng, KoalaBear, (3, 50, 20)), Exact.random(rng, KoalaBear4, 3)
    mapped = jax.vmap(lambda x, a: jf.map_rows(lambda c: jf.vecdot(c * c, jf.powers(a, 50)), [x]))
    expected = sum(x[:, k] * x[:, k] * alphas[:, None] ** k for k in range(50))
    assert_same(mapped(x.array, alphas.array), expected)
    assert sum("fuse" in line for line in custom_calls(mapped, x.array, alphas.array)) == 1


def test_errors_point_at_the_users_line():
    x = KoalaBear.ones((2, 4))

    def branches(x):
        return x[0] if x[1] > 0 else x[1]

    def too_long(x):
        return x[0] * np.ones((2**11, 2**10), int)

    for function, kind, message in [
        (branches, TypeError, "branch on it"),
        (too_long, ValueError, "limit of 1048576"),
    ]:
        with pytest.raises(kind, match=message) as caught:
            jf.map_rows(function, [x])
        assert function.__name__ in [entry.name for entry in caught.traceback]


def test_bad_input():
    x = KoalaBear.ones((2, 4))
    for message, (function, tables) in {
        "returned nothing": (lambda x: None, [x]),
        "list or tuple": (lambda x: x, x),
        "no order or bits": (lambda x: jf.bits(x, 2), [x.astype(KoalaBear4)]),
        "no field element": (lambda x: x == 1, [x]),
    }.items():
        with pytest.raises(TypeError, match=message):
            jf.map_rows(function, tables)
    with pytest.raises(ValueError, match="one length"):
        jf.map_rows(lambda x, y: x, [x, x[:, :3]])
