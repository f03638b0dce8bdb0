import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxfield import BabyBear4, Goldilocks, KoalaBear, KoalaBear4, mle
from tests import known_answers, sampling
from tests.oracle import Exact, assert_gpu_matches_cpu, assert_same, random_array

# polynomials, entries
SHAPES = [(3, 5), (2, 0), (0, 4), (1, 1), (2, 2), (5, 64), (3, 255), (2, 257), (1, 2052)]


def shapes_for(implementation):
    """The reference has no tiles, and is slow to compile."""
    return SHAPES if implementation == "ffi" else SHAPES[:1]


def bind_last(table, z):
    table = table.padded(table.shape[-1] + table.shape[-1] % 2)
    return table[..., 0::2] + (table[..., 1::2] - table[..., 0::2]) * z


def bind_all(table, point):
    table = table + point.sum() * 0  # into the common field
    for k in reversed(range(point.shape[0])):
        table = bind_last(table, point[k])
    return table


def eq_table(point):
    table = Exact(point.field.base, [[1]]).astype(point.field)
    for k in range(point.shape[0]):
        halves = [(table * (1 - point[k])).values, (table * point[k]).values]
        table = Exact(point.field, np.stack(halves, 1)).reshape(-1)
    return table


@known_answers.for_cases(
    "partial_lagrange", "partial_geq", "eval_at_point", "fixed_at_zero", "fold", "fix_last_variable"
)
def test_known_answers(case, implementation):
    arguments = known_answers.inputs(case)
    if case["op"] == "partial_geq":
        arguments = {"field": KoalaBear, **case["params"]}
    result = getattr(mle, case["op"])(**arguments, implementation=implementation)
    known_answers.assert_output(case, result)


@sampling.pairings
def test_evaluation(pairing, implementation, rng):
    for shape in shapes_for(implementation):
        table = Exact.random(rng, pairing[0], shape)
        point = Exact.random(rng, pairing[1], mle.num_variables(table.array))
        result = mle.eval_at_point(table.array, point.array, implementation=implementation)
        assert_same(result, bind_all(table, point).sum())


@sampling.pairings
def test_other_evaluations(pairing, implementation, rng):
    table, point = Exact.random(rng, pairing[0], (2, 3, 36)), Exact.random(rng, pairing[1], 6)
    f, z, how = table.array, point.array, {"implementation": implementation}
    assert_same(mle.eval_at_eq(f, eq_table(point).array, **how), bind_all(table, point).sum())
    assert_same(mle.fixed_at_zero(f, z, **how), bind_all(table[..., ::2], point).sum())


@sampling.cases("variables", [0, 1, 2, 3, 5, 9, 12, 13, 70], [0, 3, 70])
def test_fix_last_variables(variables, implementation, rng):
    for shape in [(1, 4097)] + [(3, 1000)] * (implementation == "ffi"):
        table, point = Exact.random(rng, KoalaBear, shape), Exact.random(rng, KoalaBear4, variables)
        result = mle.fix_last_variables(table.array, point.array, implementation=implementation)
        assert_same(result, bind_all(table, point))


@sampling.pairings
def test_binding_one_variable(pairing, implementation, rng):
    how = {"implementation": implementation}
    for shape in shapes_for(implementation):
        table, z = Exact.random(rng, pairing[0], shape), Exact.random(rng, pairing[1])
        padding = Exact.random(rng, pairing[0], shape[0])
        even = table.padded(shape[1] + shape[1] % 2)
        assert_same(mle.fold(table.array, z.array, **how), even[:, ::2] + even[:, 1::2] * z)
        even.values[:, shape[1] :] = padding.values[:, None]
        result = mle.fix_last_variable(table.array, z.array, padding.array, **how)
        assert_same(result, bind_last(even, z))
        half = min(shape[1], 1) << max(mle.num_variables(table.array) - 1, 0)
        whole = table.padded(2 * half)
        result = mle.fix_first_variable(table.array, z.array, **how)
        assert_same(result, whole[:, :half] * (1 - z) + whole[:, half:] * z)


def test_empty_tables_and_points(implementation):
    how, nothing, z = {"implementation": implementation}, KoalaBear4.zeros(0), KoalaBear4.ones(2)
    assert_same(mle.eval_at_point(KoalaBear([7]), nothing, **how), KoalaBear4(7))
    assert_same(mle.eval_at_point(KoalaBear.zeros((2, 0)), z, **how), KoalaBear4.zeros(2))
    assert_same(mle.fix_last_variables(nothing, z, **how), nothing)
    assert_same(mle.fold(nothing, 5, **how), nothing)
    assert_same(mle.eq(nothing, nothing, **how), KoalaBear4(1))


@sampling.fields
def test_tables(field, implementation, rng):
    how = {"implementation": implementation}
    for variables in (0, 1, 2, 3, 8, 9, 12) if implementation == "ffi" else (3,):
        point = Exact.random(rng, field, variables)
        assert_same(mle.partial_lagrange(point.array, **how), eq_table(point))
    a, b = Exact.random(rng, field, 4), Exact.random(rng, field.base, 4)
    assert_same(mle.eq(a.array, b.array, **how), (eq_table(a) * eq_table(b)).sum())
    steps = Exact(field.base, [[0]] * 5 + [[1]] * 3).astype(field)
    assert_same(mle.partial_geq(field, 5, 3, **how), steps)


@pytest.mark.parametrize("variables", [0, 1, 13])
def test_thresholds_of_any_size(variables, implementation, x64):
    index = np.arange(1 << variables)
    geq = functools.partial(
        mle.partial_geq, Goldilocks, num_variables=variables, implementation=implementation
    )
    for threshold in (-(2**70), 0, 1, 4097, 2**32, 2**70):
        assert geq(threshold).tolist() == [i >= threshold for i in index.tolist()]
    traced = jnp.array([-1, 0, 1, 4099, 2**31 - 1] + [2**32 + 1] * x64)
    np.testing.assert_array_equal(jax.jit(jax.vmap(geq))(traced), index >= traced[:, None])


def test_integers_as_arguments(device, x64):
    assert mle.fold(KoalaBear([1, 2]), 5).tolist() == [11]
    assert mle.fix_last_variable(KoalaBear([1, 2]), 5).tolist() == [6]
    assert mle.fix_last_variable(KoalaBear4([[1, 0, 0, 0]]), 5, 3).tolist() == [[11, 0, 0, 0]]
    point = [Goldilocks(1), Goldilocks(0)]
    assert int(mle.eval_at_point(np.array([1, 2, 2**40, 4], ">u8"), point)) == 2**40


def test_host_tables(field, implementation, rng):
    table = Exact.random(rng, field, (101, 7))
    values = np.asfortranarray(table.array.to_numpy())
    f = mle.from_host(values, field=field, implementation=implementation)
    assert_same(f, table.moveaxis(0, 1))
    assert_same(mle.from_host(table.array), f)
    np.testing.assert_array_equal(mle.to_host(f, implementation=implementation), values)
    assert (mle.num_polynomials(f), mle.num_non_zero_entries(f), mle.num_variables(f)) == (
        7,
        101,
        7,
    )


def test_70000_polynomials(device, rng):
    table, point = random_array(rng, KoalaBear, (70000, 7)), random_array(rng, KoalaBear4, (3,))
    for function, z in [(mle.eval_at_point, point), (mle.fix_last_variable, point[0])]:
        assert_same(function(table, z), function(table, z, implementation="reference"))


@pytest.mark.parametrize("shape", [(9, 2**18), (3, 2**20 + 1), (1, 2**23 - 4)], ids=str)
def test_large_tables_match_the_cpu(shape, pairing, gpu, rng):
    table = random_array(rng, pairing[0], shape)
    point = random_array(rng, pairing[1], (mle.num_variables(table),))
    for variables in (2, 3, 6, len(point)):
        assert_gpu_matches_cpu(mle.fix_last_variables, table, point[:variables])
    assert_gpu_matches_cpu(mle.fix_first_variable, table, point[0])
    assert_gpu_matches_cpu(mle.fix_last_variable, table, point[0])
    assert_gpu_matches_cpu(mle.partial_lagrange, point)


def test_bad_input():
    f, z = KoalaBear.zeros((3, 9)), KoalaBear4.zeros(3)
    for message, call in {
        "9 entries needs a point of at least 4 variables, got 3": lambda: mle.eval_at_point(f, z),
        "at least 3 variables, got 2": lambda: mle.fixed_at_zero(f, z[:2]),
        r"1-D, got shape \(1, 3\)": lambda: mle.fix_last_variables(f, z[None]),
        r"9 entries, got shape \(3,\)": lambda: mle.eval_at_eq(f, z),
        r"single element, got shape \(3,\)": lambda: mle.fold(f, z),
        r"shape \(3,\), one for each.*\(2,\)": lambda: mle.fix_last_variable(f, z[0], f[0, :2]),
        "got a single element": lambda: mle.fold(f[0, 0], 1),
        "between 0 and 32, got 33": lambda: mle.partial_lagrange(KoalaBear.zeros(33)),
        "between 0 and 32, got 64": lambda: mle.partial_geq(KoalaBear, 1, 64),
        "got 3 and 2 variables": lambda: mle.eq(z, z[:2]),
        r"\[entries, polynomials\]": lambda: mle.from_host([1, 2], KoalaBear),
    }.items():
        with pytest.raises(ValueError, match=message):
            jax.eval_shape(call)
    for message, call in {
        "cannot mix KoalaBear and BabyBear4": lambda: mle.fold(f, BabyBear4(1)),
        "expected integers": lambda: mle.fold(f, 0.5),
        "array of float32": lambda: mle.partial_geq(KoalaBear, jnp.float32(1), 2),
        "table's field KoalaBear, got KoalaBear4": lambda: mle.fix_last_variable(f, 1, z),
        "integers need field=": lambda: mle.from_host([[1]]),
    }.items():
        with pytest.raises(TypeError, match=message):
            jax.eval_shape(call)
