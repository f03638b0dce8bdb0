"""The sumcheck prover. A table is `[..., entries]`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.arrays.reductions.reference import sum, vecdot
from jaxfield.challenger.composites import observe, sample
from jaxfield.challenger.reference import Sponge
from jaxfield.fields.description import FieldDescription
from jaxfield.fields.elements import Elements, concatenate, where
from jaxfield.mle import reference as mle
from jaxfield.poseidon2.parameters import Parameters
from jaxfield.programs.program import Program
from jaxfield.programs.reference import evaluate

Tables = Sequence[Elements]
Proof = tuple[Elements, Elements, Tables]  # round polynomials, point, evaluations


def as_columns(tables: Tables) -> list[Elements]:
    return [table.reshape(math.prod(table.shape[:-1]), table.shape[-1]) for table in tables]


def num_variables(tables: Tables) -> int:
    return max(tables[0].shape[-1] - 1, 0).bit_length()


@functools.cache
def _lagrange_coefficients(p: int, points: int) -> list[list[int]]:
    basis = []
    for t in range(points):
        product = np.array([1], object)
        for other in set(range(points)) - {t}:
            product = (
                np.convolve(product, np.array([-other, 1], object)) * pow(t - other, -1, p) % p
            )
        basis.append(product)
    return np.array(basis).T.tolist()


def interpolation_matrix(field: FieldDescription, points: int) -> Elements:
    """Takes a polynomial's values at 0, 1, 2, ... to its coefficients."""
    return Elements.constant(field.base, _lagrange_coefficients(field.modulus, points))


def _whole_cube(tables: Tables, eq_point: Elements | None, variables: int) -> list[Elements]:
    """The tables as columns of 2^variables entries, and then eq as one more table."""
    cube = [mle.extend(table, 1 << variables) for table in as_columns(tables)]
    return cube if eq_point is None else [*cube, mle.partial_lagrange(eq_point)[None]]


def _round(
    cube: Tables, captured: Tables, has_eq: bool, pairs: int | jax.Array, program: Program
) -> Elements:
    """The round polynomial of the first `pairs` pairs."""
    points = program.degree + 1 + has_eq
    t = Elements.constant(program.field.base, range(points))[:, None, None]
    lines = [x[:, 0::2] + t * (x[:, 1::2] - x[:, 0::2]) for x in cube]
    [terms] = evaluate(
        lines[: len(lines) - has_eq], captured, program=program.on(lines[: len(lines) - has_eq])
    )
    terms = terms[:, 0] * lines[-1][:, 0] if has_eq else terms[:, 0]
    values = sum(where(jnp.arange(terms.shape[-1]) < pairs, terms, 0), axes=(1,))
    return vecdot(interpolation_matrix(program.field, points), values).astype(program.field)


def round_polynomial(
    tables: Tables, captured: Tables, eq_point: Elements | None, *, program: Program
) -> Elements:
    cube = _whole_cube(tables, eq_point, max(num_variables(tables), 1))
    return _round(cube, captured, eq_point is not None, cube[0].shape[-1] // 2, program)


def draw_challenge(
    sponge: Sponge, polynomial: Elements, *, params: Parameters, kernels: bool
) -> tuple[Sponge, Elements]:
    """Observes a round polynomial, and samples the round's challenge."""
    sponge, _ = observe.using(kernels)(sponge, polynomial, params=params)
    return sample.using(kernels)(sponge, field=polynomial.field, shape=(), params=params)


class Stage[State](NamedTuple):
    """Rounds of a prover whose state has one shape, so that XLA compiles them once."""

    rounds: int
    start: Callable[[State], State]
    polynomial: Callable[[State], Elements]
    bind: Callable[[State, Elements], State]


def run_rounds[State](
    stages: Sequence[Stage[State]], state: State, sponge: Sponge, params: Parameters, kernels: bool
) -> tuple[State, Sponge, Elements, Elements]:
    """The last state and sponge, the round polynomials and the point."""

    def one_round(stage: Stage[State], carry: tuple[State, Sponge], _: None) -> tuple[tuple, tuple]:
        polynomial = stage.polynomial(carry[0])
        sponge, r = draw_challenge(carry[1], polynomial, params=params, kernels=kernels)
        return (stage.bind(carry[0], r), sponge), (polynomial, r)

    sent = []
    for stage in stages:
        step, carry = functools.partial(one_round, stage), (stage.start(state), sponge)
        if stage.rounds == 1:  # its state may change shape
            (state, sponge), messages = step(carry, None)
            sent.append([x[None] for x in messages])
        else:
            (state, sponge), messages = lax.scan(step, carry, length=stage.rounds)
            sent.append([*messages])
    polynomials, challenges = (concatenate(parts, 0) for parts in zip(*sent, strict=True))
    return state, sponge, polynomials, challenges[::-1]


def prove(
    tables: Tables,
    captured: Tables,
    eq_point: Elements | None,
    sponge: Sponge,
    *,
    program: Program,
    params: Parameters,
) -> tuple[Sponge, Proof]:
    variables, has_eq = num_variables(tables), eq_point is not None
    type State = tuple[Tables, jax.Array]  # the tables, and the number of their pairs that count

    def cut_to(length: int, state: State) -> State:
        return [x[:, :length] for x in state[0]], jnp.uint32(length // 2)

    def polynomial(state: State) -> Elements:
        return _round(state[0], captured, has_eq, state[1], program)

    def bind(state: State, r: Elements) -> State:
        bound = [x[:, 0::2] + r * (x[:, 1::2] - x[:, 0::2]) for x in state[0]]
        return [mle.extend(x, 2 * x.shape[-1]) for x in bound], state[1] // 2

    cube: Tables = [x.astype(program.field) for x in _whole_cube(tables, eq_point, variables)]
    polynomials = Elements.full(program.field, 0, (0, program.degree + 1 + has_eq))
    point, stages = polynomials[:, 0], []
    while variables:
        rounds = variables if variables <= 16 else 3
        stages.append(Stage(rounds, functools.partial(cut_to, 1 << variables), polynomial, bind))
        variables -= rounds
    if stages:
        state = cube, jnp.uint32(0)
        (cube, _), sponge, polynomials, point = run_rounds(stages, state, sponge, params, False)
    pairs = zip(cube, tables, strict=False)
    return sponge, (polynomials, point, tuple(x[:, 0].reshape(t.shape[:-1]) for x, t in pairs))
