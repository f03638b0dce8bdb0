import dataclasses
import functools
import itertools
import operator

import jax
import pytest

import jaxfield as jf
from jaxfield import Challenger, KoalaBear, KoalaBear4, sumcheck
from jaxfield.poseidon2 import PLONKY3_BABYBEAR, PLONKY3_GOLDILOCKS, SP1_KOALABEAR
from tests import known_answers, sampling
from tests.hash_oracle import SETS, Transcript, custom_set
from tests.mle.test_mle import bind_last, eq_table
from tests.oracle import (
    Exact,
    assert_same,
    assert_same_words,
    custom_calls,
    random_array,
    with_each_word_changed,
)
from tests.poly.test_poly import horner
from workloads import constraints
from workloads.catalogue import PARAMS


def zerocheck(a, b, c):
    return a * b - c


def check_proof(function, tables, params, eq_point, implementation):
    """Replays the protocol on Python integers."""
    extension = max((x.field for x in tables), key=lambda field: field.degree).extension
    arrays = [table.array for table in tables]
    how = {"eq_point": eq_point and eq_point.array, "implementation": implementation}
    start, model = Challenger(params).observe([1, 2, 3]), Transcript(params)
    model.observe([1, 2, 3])
    after, proof = sumcheck.prove(function, arrays, start, **how)
    variables = jf.mle.num_variables(arrays[0])
    weights = eq_table(eq_point) if eq_point else Exact(params.field, [[1]] * (1 << variables))
    cube = [weights, *(table.padded(1 << variables).astype(extension) for table in tables)]

    def total(cube):
        return (cube[0] * function(*cube[1:])).sum()

    claim, polynomials, point = (
        total(cube),
        Exact.of(proof.round_polynomials),
        Exact.of(proof.point),
    )
    for k in range(variables):
        model.observe(polynomials[k].values.ravel())
        r = Exact(extension, [model.sample() for _ in range(extension.degree)])
        assert_same(point[variables - 1 - k].array, r)
        cube = [bind_last(table, r) for table in cube]
        assert_same(horner(polynomials[k], r).array, total(cube))
    for value, table in zip(proof.evaluations, cube[1:], strict=True):
        assert_same(value, table[..., 0])
    assert int(after.sample(params.field)[1]) == model.sample()
    if implementation == "ffi" and variables:
        assert_same(sumcheck.round_polynomial(function, arrays, **how), polynomials[0])
    return proof, claim, start, after


@known_answers.for_cases("hadamard_sumcheck")
def test_known_answers(case, implementation):
    tables = [*known_answers.inputs(case).values()]
    _, proof = sumcheck.prove(
        operator.mul, tables, Challenger(SP1_KOALABEAR), implementation=implementation
    )
    parts = [proof.round_polynomials.ravel(), proof.point, jf.stack(proof.evaluations)]
    known_answers.assert_output(
        case, jf.concatenate(parts).reshape(case["outputs"]["result"]["shape"])
    )


@sampling.cases(
    "params operations",
    list(itertools.product(SETS, [8, 500])),
    [(PLONKY3_GOLDILOCKS, 8), (PLONKY3_BABYBEAR, 500)],
)
def test_random_functions(params, operations, implementation, rng):
    F, EF = params.field, params.field.extension
    function = constraints.random_function(rng, operations, 3 if operations < 100 else 9)
    tables = [Exact.random(rng, field, 27) for field in (F, EF, F)]
    eq_point = Exact.random(rng, EF, 5) if operations < 100 else None
    proof, claim, start, after = check_proof(function, tables, params, eq_point, implementation)
    # The verifier is slow to compile, and only its call of `fuse` depends on the function's size.
    if implementation == "ffi" and (operations < 100 or params is SP1_KOALABEAR):
        how = {"num_variables": 5, "shapes": [()] * 3, "eq_point": eq_point and eq_point.array}
        verifier, accepted = sumcheck.verify(function, claim.array, proof, start, **how)
        assert accepted
        assert_same_words(verifier, after)


@pytest.mark.parametrize("length", [0, 1, 2, 3, 8, 512, 1025, 8192])
def test_lengths(length, device, rng):
    tables = [Exact.random(rng, field, length) for field in (KoalaBear, KoalaBear4, KoalaBear)]
    eq_point = Exact.random(rng, KoalaBear4, jf.mle.num_variables(tables[0].array))
    for point in (None, eq_point):
        check_proof(lambda a, b, c: a * b - c + 1, tables, SP1_KOALABEAR, point, "ffi")


@pytest.mark.parametrize(
    "function",
    [lambda a: a * 0 + 5, lambda a: a, lambda a: a**8 + a, lambda a: a**16],
    ids=range(4),
)
def test_degrees(function, device, rng):
    check_proof(function, [Exact.random(rng, jf.BabyBear, 64)], PLONKY3_BABYBEAR, None, "ffi")


def test_a_constant_has_degree_zero(implementation):
    c = Challenger(SP1_KOALABEAR)
    _, proof = sumcheck.prove(lambda a: 5, [KoalaBear.ones(4)], c, implementation=implementation)
    assert_same(proof.round_polynomials, KoalaBear([[10], [5]]).astype(KoalaBear4))


def test_round_polynomials_of_the_reference(device, rng):
    tables = [random_array(rng, KoalaBear, (n, 7)) for n in (2, 1)]
    for eq_point in (None, KoalaBear([3, 4, 5])):
        function = functools.partial(
            sumcheck.round_polynomial, lambda x, y: x[0] * x[1] - y[0], tables, eq_point=eq_point
        )
        assert_same(function(implementation="ffi"), function(implementation="reference"))


@pytest.mark.parametrize("params", SETS[::3], ids=str)
def test_a_heavy_linear_layer_becomes_weights(params, device, rng):
    F, EF = params.field, params.field.extension
    alpha, mix = Exact.random(rng, EF), constraints.random_function(rng, 300, 1)

    def function(a, b, c, alpha):
        return mix(a, (b + alpha) * c, (a - 3) * b * b * alpha, c * alpha * alpha) * 7 + alpha

    def with_challenge(*columns):
        return function(*columns, alpha if isinstance(columns[0], Exact) else alpha.array)

    tables = [Exact.random(rng, field, 100) for field in (F, EF, F)]
    check_proof(with_challenge, tables, params, Exact.random(rng, EF, 7), "ffi")


@pytest.mark.parametrize("params", SETS[::3], ids=str)
def test_long_linear_forms_become_columns(params, device, rng):
    F, EF = params.field, params.field.extension
    alpha, mixes = (
        Exact.random(rng, EF),
        [constraints.random_function(rng, 90, 1) for _ in range(3)],
    )

    def function(a, b, c):
        own = alpha if isinstance(a, Exact) else alpha.array
        return mixes[0](a, c) * mixes[1](a * own + own, b) * c + mixes[2](b, c) * own + 4

    tables = [Exact.random(rng, field, 100) for field in (F, EF, F)]
    check_proof(function, tables, params, Exact.random(rng, EF, 7), "ffi")
    calls = custom_calls(
        lambda x: sumcheck.prove(function, x, Challenger(params)), [x.array for x in tables]
    )
    assert sum("jaxfield_fuse" in line for line in calls) == 2


@pytest.mark.parametrize("degree", [1, 2, 3, 4, 5])
def test_a_wide_prover_at_a_point_with_zeros_and_ones(degree, device, rng):
    """A GPU takes one of a round's values from the claim, by a division by 1 - z."""

    def function(x):
        return sum(x[i] ** (1 + i % degree) * (i + 2) - x[i - 1] for i in range(12)) + 1

    point = Exact(
        KoalaBear4,
        [[1, 0, 0, 0], [0] * 4, [1, 0, 0, 0], [1, 0, 0, 0], [1, 5, 0, 0], [1, 0, 0, 0], [7] * 4],
    )
    for eq_point in (point, None):
        check_proof(
            function, [Exact.random(rng, KoalaBear, (12, 101))], SP1_KOALABEAR, eq_point, "ffi"
        )


def test_many_separate_tables_and_live_values(device, rng):
    def function(*columns):  # every column is needed both early and late
        total = sum(columns)
        return sum(column * (total + i) for i, column in enumerate(columns))

    tables = [Exact.random(rng, KoalaBear if i % 3 else KoalaBear4, 130) for i in range(150)]
    check_proof(function, tables, SP1_KOALABEAR, Exact.random(rng, KoalaBear, 8), "ffi")


def test_the_rounds_of_poseidon2(device, rng):
    inputs = random_array(rng, KoalaBear, (16, 16))
    trace, c = constraints.poseidon2_trace(inputs), Challenger(SP1_KOALABEAR)
    assert_same(trace[-1].T, jf.poseidon2.permute(SP1_KOALABEAR, inputs.T))
    constraint = constraints.poseidon2_constraint(random_array(rng, KoalaBear4, ()))
    eq_point = random_array(rng, KoalaBear4, (4,))
    for table, row in [(trace, -1), (trace.at[17, 3, 11].add(1), 11)]:
        _, proof = sumcheck.prove(constraint, [table], c, eq_point=eq_point)
        assert sumcheck.verify(
            constraint, 0, proof, c, num_variables=4, shapes=[(32, 16)], eq_point=eq_point
        )[1] == (row < 0)
        assert sumcheck.first_violation(constraint, [table]) == row
    assert_same_words(
        proof,
        sumcheck.prove(constraint, [table], c, eq_point=eq_point, implementation="reference")[1],
    )


def test_a_long_wide_trace(device, rng):
    """The prover rewrites the linear layer, and the verifier runs the function as it is."""
    table, c = random_array(rng, KoalaBear, (32, 16, 12000)), Challenger(SP1_KOALABEAR)
    constraint = constraints.poseidon2_constraint(random_array(rng, KoalaBear4, ()))
    _, proof = sumcheck.prove(constraint, [table], c)
    claim = proof.round_polynomials[0, 0] + jf.sum(proof.round_polynomials[0])
    assert sumcheck.verify(constraint, claim, proof, c, num_variables=14, shapes=[(32, 16)])[1]
    assert_same(proof.evaluations[0], jf.mle.eval_at_point(table, proof.point))


def test_a_wrong_witness(implementation, rng):
    a, b = random_array(rng, KoalaBear, (2, 8))
    how = {"eq_point": random_array(rng, KoalaBear4, (3,)), "implementation": implementation}
    c = Challenger(SP1_KOALABEAR)
    for product, row in [(a * b, -1), ((a * b).at[5].add(1), 5)]:
        _, proof = sumcheck.prove(zerocheck, [a, b, product], c, **how)
        assert sumcheck.verify(zerocheck, 0, proof, c, num_variables=3, **how)[1] == (row < 0)
        assert (
            sumcheck.first_violation(zerocheck, [a, b, product], implementation=implementation)
            == row
        )
    assert (
        sumcheck.first_violation(
            lambda a: a - 1, [KoalaBear.ones(3)], implementation=implementation
        )
        == 3
    )


def test_changing_any_word_fails(device, rng):
    a, b = random_array(rng, KoalaBear4, (2, 8))
    c = Challenger(SP1_KOALABEAR)
    honest = jf.vecdot(a, b), sumcheck.prove(operator.mul, [a, b], c)[1]

    def verify(claim, proof, num_variables=3):
        return sumcheck.verify(operator.mul, claim, proof, c, num_variables=num_variables)[1]

    assert jax.vmap(verify)(*with_each_word_changed(honest)).tolist() == [False] * 60 + [True]
    claim, proof = honest
    shorter = dataclasses.replace(
        proof, round_polynomials=proof.round_polynomials[1:], point=proof.point[:-1]
    )
    higher = dataclasses.replace(
        proof, round_polynomials=jf.pad(proof.round_polynomials, ((0, 0), (0, 1)))
    )
    assert not (verify(claim, shorter) or verify(claim, higher) or verify(claim, proof, 4))


def test_a_mapped_prover_with_captured_challenges(device, rng):
    table, alphas = random_array(rng, KoalaBear, (2, 2048)), random_array(rng, KoalaBear4, (3,))

    def prove(alpha):
        c = Challenger(SP1_KOALABEAR).observe(alpha)
        return sumcheck.prove(
            lambda x: x[0] * (x[1] + alpha) / alpha, [table], c, eq_point=jf.powers(alpha, 11)
        )

    mapped = jax.jit(jax.vmap(prove))(alphas)
    for i in (0, 2):
        assert_same_words(jax.tree.map(lambda x, i=i: x[i], mapped), prove(alphas[i]))
    assert sum("sumcheck" in line for line in custom_calls(jax.vmap(prove), alphas)) == 1


@pytest.mark.parametrize("length", [2**21, 2**20 + 7])
def test_large_proofs_match_the_cpu(params, length, gpu, rng):
    tables = [
        random_array(rng, field, (length,))
        for field in (params.field, params.field.extension, params.field)
    ]
    arguments = tables, Challenger(params), random_array(rng, params.field.extension, (21,))
    prove = jax.jit(lambda tables, c, z: sumcheck.prove(zerocheck, tables, c, eq_point=z))
    assert_same_words(
        *(prove(*jax.device_put(arguments, jax.devices(p)[0])) for p in ("cuda", "cpu"))
    )


@pytest.mark.parametrize("is_wide", [False, True])
def test_working_memory(is_wide, device):
    function = constraints.poseidon2_constraint(KoalaBear4(3)) if is_wide else zerocheck
    shapes = [(32, 16, 2**18)] if is_wide else [2**20] * 3
    tables = jax.eval_shape(lambda: [KoalaBear.zeros(shape) for shape in shapes])
    prove = jax.jit(lambda tables: sumcheck.prove(function, tables, Challenger(SP1_KOALABEAR)))
    after_one_binding = sum(table.size for table in tables) // 2 * 16
    assert (
        prove.lower(tables).compile().memory_analysis().temp_size_in_bytes
        <= 1.5 * after_one_binding
    )


def test_bad_input():
    x, c = KoalaBear.ones(4), Challenger(SP1_KOALABEAR)
    for message, (function, tables) in {
        "cannot divide by a value of its tables": (lambda a, b: a / b, [x, x]),
        "branch on it": (lambda a: 1 if a == 0 else a, [x]),
        "cannot mix": (operator.mul, [x, jf.BabyBear.ones(4)]),
        "cannot draw challenges for BabyBear": (operator.neg, [jf.BabyBear.ones(4)]),
        "list or tuple": (operator.neg, x),
    }.items():
        with pytest.raises(TypeError, match=message):
            sumcheck.prove(function, tables, c)
    for message, (function, tables) in {
        r"one length, got \[4, 2\]": (operator.mul, [x, x[:2]]),
        "degree 17, and the limit is 16": (lambda a: a**17, [x]),
        r"one element, got shape \(2,\)": (operator.neg, [x.reshape(2, 2)]),
    }.items():
        with pytest.raises(ValueError, match=message):
            sumcheck.prove(function, tables, c)
    with pytest.raises(ValueError, match=r"eq_point must have shape \(2,\), got \(4,\)"):
        sumcheck.prove(operator.neg, [x], c, eq_point=x)


def test_a_search_of_three_times_a_power_of_two_compiles(gpu):
    """Without a barrier before the search, LLVM does not finish this."""
    twos = jf.Goldilocks2.ones(3 * 2**22) * 2
    tables = [twos, twos.at[-5].set(3)]
    assert jf.sumcheck.first_violation(lambda a, b: a * a * b - a - 6, tables) == 3 * 2**22 - 5


@pytest.mark.parametrize("field", [jf.KoalaBear5, jf.BabyBear5], ids=str)
@pytest.mark.parametrize("operations", [4, 300])
def test_quintic_challenges(field, operations, device, rng):
    function = constraints.random_function(rng, operations, 3)
    tables = [Exact.random(rng, x, 1500 // operations) for x in (field.base, field, field.base)]
    eq_point = Exact.random(rng, field, jf.mle.num_variables(tables[0].array))
    check_proof(function, tables, PARAMS[field.base], eq_point, "ffi")


def test_the_verifier_states_the_challenge_field(device):
    table, c = KoalaBear.arange(4), Challenger(SP1_KOALABEAR)
    _, proof = sumcheck.prove(operator.neg, [table], c, challenge_field=jf.KoalaBear5)
    verify = functools.partial(sumcheck.verify, operator.neg, -6, proof, c, num_variables=2)
    assert verify(challenge_field=jf.KoalaBear5)[1] and not verify()[1]


@pytest.mark.parametrize("width", [4, 12, 24])
def test_a_generated_prover_with_any_width(width, gpu, rng):
    tables = [Exact.random(rng, KoalaBear, 1025) for _ in range(3)]
    check_proof(zerocheck, tables, custom_set(KoalaBear, width), None, "ffi")


def test_fields_and_constants_of_the_users_own(device, rng):
    F = jf.prime_field(251)
    EF, params = jf.extension_field(F, [1, 0, 1]), custom_set(F, 8)
    tables = [Exact.random(rng, field, 4) for field in (F, EF, F)]
    proof, claim, start, _ = check_proof(zerocheck, tables, params, None, None)
    how = {"num_variables": 2, "challenge_field": EF}
    assert sumcheck.verify(zerocheck, claim.array, proof, start, **how)[1]
    with pytest.raises(TypeError, match="Pass challenge_field="):
        sumcheck.prove(operator.neg, [F.ones(2)], start)
