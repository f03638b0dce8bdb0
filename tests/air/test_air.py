import inspect
import pickle

import jax
import numpy as np
import pytest

import jaxfield as jf
from jaxfield import KoalaBear, KoalaBear4
from tests.oracle import BYTE_PRIME, PRIMES, Exact, assert_same


def fibonacci(t):
    a, b = t.row
    yield t.is_first * (t.row - 1)
    yield t.is_transition * (t.next[0] - b)
    yield t.is_transition * (t.next[1] - a - b)
    yield t.is_last * (b - t.public[0])


FIBONACCI = jf.Air(fibonacci, width=2, num_public=1)
NUMBERS = np.array([[1, 1, 2, 3, 5, 8, 13, 21], [1, 2, 3, 5, 8, 13, 21, 34]])


def everything(t):
    return [
        t.row * t.next - t.fixed[0] * t.fixed_next[1],
        t.periodic[0] * t.is_first + t.periodic[1] * t.is_last + t.public[1] * t.is_transition,
        jf.Send("bus", t.row, t.fixed[0], bound=5),
        jf.Receive(3, [t.row[0] + 1, 7]),
    ]


EVERYTHING = jf.Air(
    everything, width=2, fixed_width=2, num_public=2, periodic=[[3, -1], [1, 2, 3, 2**70]]
)


def error_of(air, *arguments, **options):
    with pytest.raises(jf.ConstraintError) as caught:
        air.check(*arguments, **options)
    return caught.value


def test_what_an_air_tells():
    air = FIBONACCI
    assert (air.name, air.width, air.num_constraints, air.degree) == ("fibonacci", 2, 5, 2)
    assert pickle.loads(pickle.dumps(air)) == air != EVERYTHING


@pytest.mark.parametrize("F", [*PRIMES, BYTE_PRIME], ids=str)
def test_check_names_the_row_the_constraint_and_the_line(F, device):
    trace = F(NUMBERS)
    FIBONACCI.check(trace, [34])
    error = error_of(FIBONACCI, trace.at[1, 4].add(10), [34])
    assert (error.air, error.row, error.constraint, error.value) == ("fibonacci", 3, 3, 10)
    assert (error.filename, error.lineno) == (__file__, fibonacci.__code__.co_firstlineno + 4)
    assert error.line == "yield t.is_transition * (t.next[1] - a - b)"
    assert error.line in str(error) and isinstance(error, ValueError)
    error = error_of(FIBONACCI, trace, [35])
    assert (error.row, error.constraint, error.value) == (7, 4, F.modulus - 1)
    assert pickle.loads(pickle.dumps(error)).row == 7


def test_the_line_of_a_returned_constraint(implementation):
    def helper(x):
        return x * (x - 1)

    air = jf.Air(lambda t: [t.row[0] - t.row[0], helper(t.row[1])], width=2)
    error = error_of(air, KoalaBear([[5, 5, 5], [1, 0, 2]]), implementation=implementation)
    assert (error.row, error.line) == (2, inspect.getsource(helper).splitlines()[1].strip())


def test_broken_constraints_do_not_cancel():
    F = jf.prime_field(3)
    assert error_of(jf.Air(lambda t: [t.row], width=6), F([[0, 1]] * 6)).row == 1


@pytest.mark.parametrize("rows", [4, 68])
def test_every_source(rows, implementation, rng):
    trace, fixed = (Exact.random(rng, KoalaBear, (2, rows)) for _ in range(2))
    alpha, after = Exact.random(rng, KoalaBear4), np.roll(np.arange(rows), -1)
    edges = Exact(KoalaBear, [[3 + 9], *[[9]] * (rows - 2), [2**70]])
    expected = [*(trace[c] * trace[c, after] - fixed[0] * fixed[1, after] for c in (0, 1)), edges]
    how = {"fixed": fixed.array, "implementation": implementation}
    values = EVERYTHING.evaluate(trace.array, [0, 9], **how)
    for k in range(3):
        assert_same(values[k], expected[k])
    folded = (alpha * expected[0] + expected[1]) * alpha + expected[2]
    assert_same(EVERYTHING.fold(trace.array, alpha.array, [0, 9], **how), folded)


def test_a_single_row_is_its_own_next(device):
    jf.Air(lambda t: [t.next - t.row, t.is_first - t.is_last, t.is_transition], width=1).check(
        KoalaBear([[7]])
    )


def test_input_as_users_hold_it():
    air = jf.Air(
        lambda t: [t.row[0] * KoalaBear(2) - t.row[1] - t.public[0]], width=2, num_public=1
    )
    values = np.array([[1, 1], [2, 3], [3, 5]], ">i2").T
    for trace in (values, values.tolist(), [*KoalaBear(values)]):
        for public in ([1], np.ones(1, np.uint8), [KoalaBear(1)], KoalaBear([1])):
            air.check(trace, public)
    assert error_of(air, values[:, ::-1], [2]).row == 0


def test_bad_tables():
    trace = KoalaBear(NUMBERS)
    for message, call in {
        "transpose it": lambda: FIBONACCI.check(trace.T, [34]),
        "a list of 1 public values": lambda: FIBONACCI.check(trace),
        "Pass them as fixed=": lambda: EVERYTHING.check(trace, [1, 2]),
        "no multiple of the period 4": lambda: EVERYTHING.check(trace[:, :6], [1, 2]),
        "the fixed table 4": lambda: EVERYTHING.check(trace, [1, 2], fixed=trace[:, :4]),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
    for message, call in {
        "must be in a prime field": lambda: FIBONACCI.check(trace.astype(KoalaBear4), [34]),
        "must be in KoalaBear": lambda: FIBONACCI.check(trace, jf.BabyBear([34])),
        "cannot be traced": lambda: jax.jit(FIBONACCI.check)(trace, [34]),
    }.items():
        with pytest.raises(TypeError, match=message):
            call()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda t: [t.row[0] if t.row[1] else 0], "branch on it"),
        (lambda t: [t.row[0] == t.row[1]], "cannot compare"),
        (lambda t: [1 / t.row[0]], "must be a polynomial"),
        (lambda t: [t.row[0] / 2], "depends on the field"),
        (lambda t: [t.row[0] * KoalaBear4(2)], "constants of a prime field"),
        (lambda t: [t.row[0] * KoalaBear(2) * jf.BabyBear(2)], "another field"),
        (lambda t: [t.row[0] ** 65], "limit is 64"),
        (lambda t: [True], "a value that must be zero"),
        (lambda t: None, "returned nothing"),
        (lambda t: [jf.Send(1, t.row, 2)], "within its bound of 1"),
        (lambda t: [jf.Send("7", t.row)], "must not be empty or a number"),
        (lambda t: [jf.Receive(1, t.row, t.row)], "one multiplicity"),
    ],
)
def test_bad_functions(function, message):
    with pytest.raises((TypeError, ValueError), match=message):
        jf.Air(function, width=2)
