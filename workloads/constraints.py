"""Functions for the tracer: random ones, and a wide one such as a prover has."""

import numpy as np

import jaxfield as jf
from jaxfield.poseidon2 import SP1_KOALABEAR
from jaxfield.poseidon2.reference import MAT4


def random_function(rng, operations, most_degree):
    """It takes any values with + - *, and uses each of them."""
    choices = rng.integers(2**30, size=(operations, 3)).tolist()

    def function(*arguments):
        values, degrees = [*arguments, arguments[0] * 3 + 2**70], [1] * (len(arguments) + 1)
        for kind, i, j in choices:
            i, j = i % len(values), j % len(values)
            a, b, product = (
                values[i],
                values[j],
                kind % 3 == 0 and degrees[i] + degrees[j] <= most_degree,
            )
            values.append(a * b if product else a + b if kind % 2 else 5 - a - b)
            degrees.append(degrees[i] + degrees[j] if product else max(degrees[i], degrees[j]))
        return sum(values[1:], values[0])

    return function


def _external(state):
    mixed = state.reshape(4, 4, *state.shape[1:])
    mixed = [sum(factor * mixed[:, k] for k, factor in enumerate(row)) for row in MAT4]
    return jf.stack([column + jf.sum(column, 0) for column in mixed], 1).reshape(state.shape)


def poseidon2_rounds():
    """For each round of SP1's permutation, the function from its input state to its output."""
    params = SP1_KOALABEAR

    def column(values, state):
        return np.array(values, object).reshape(16, *[1] * (len(state.shape) - 1))

    def full(constants):
        return lambda s: _external((s + jf.KoalaBear(column(constants, s))) ** 3)

    def partial(constant):
        def function(s):
            s = jf.concatenate([(s[:1] + constant) ** 3, s[1:]])
            return (
                jf.sum(s, 0) + s * jf.KoalaBear(column(params.internal_diagonal, s))
            ) * params.internal_scale

        return function

    return [
        _external,
        *map(full, params.initial_constants),
        *map(partial, params.partial_constants),
        *map(full, params.final_constants),
    ]


def poseidon2_constraint(alpha):
    """Over a `[32, 16, n]` trace: each state follows from the last, and the last two repeat."""
    rounds = [*poseidon2_rounds(), lambda s: s, lambda s: s]

    def constraint(states):
        gaps = jf.concatenate([step(states[i]) - states[i + 1] for i, step in enumerate(rounds)])
        return jf.vecdot(gaps, jf.powers(alpha, len(gaps)))

    return constraint


def poseidon2_trace(inputs):
    states = [inputs]
    for step in poseidon2_rounds():
        states.append(step(states[-1]))
    return jf.stack(states + states[-1:] * 2)
