"""Fused functions and the sumcheck protocol. A table is `[..., entries]`."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield._planes import Shape
from jaxfield.reference import challenger, mle, poly
from jaxfield.reference.challenger import Sponge
from jaxfield.reference.conversions import is_reduced
from jaxfield.reference.elements import Elements, concatenate, where
from jaxfield.reference.elementwise import equal
from jaxfield.reference.programs import Program, evaluate
from jaxfield.reference.reductions import sum, vecdot

if TYPE_CHECKING:
    from jaxfield._poseidon2_parameters import Parameters
    from jaxfield.fields import Field

Tables = Sequence[Elements]
Evaluate = Callable[..., list[Elements]]
Proof = tuple[Elements, Elements, Tables]  # round polynomials, point, evaluations


def as_columns(tables: Tables) -> list[Elements]:
    return [table.reshape(math.prod(table.shape[:-1]), table.shape[-1]) for table in tables]


def num_variables(tables: Tables) -> int:
    return max(tables[0].shape[-1] - 1, 0).bit_length()


def fused(
    arrays: Tables,
    captured: Tables,
    *,
    program: Program,
    types: Sequence[tuple[Field, Shape]],
    evaluate: Evaluate = evaluate,
) -> list[Elements]:
    """`types` are those of the plain function's results, which may be smaller than the arrays."""
    shape = jnp.broadcast_shapes((1,), *(x.shape for x in arrays))
    arrays = arrays or [Elements.full(program.field.base, 0, (0, 1))]
    tables = (
        [x[..., None, :].broadcast_to((*x.shape[:-1], 1, shape[-1])) for x in arrays]
        if program.wide_columns
        else arrays
    )

    def cut(x: Elements, own: Shape) -> Elements:
        if not x.size and 0 not in own:
            raise ValueError("a fused function with empty inputs cannot have outputs that are not")
        return x[tuple(slice(n) for n in (1,) * (len(shape) - len(own)) + own)].reshape(own)

    outputs = evaluate(tables, captured, program=program)
    return [cut(x, own).astype(field) for x, (field, own) in zip(outputs, types, strict=True)]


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


def interpolation_matrix(field: Field, points: int) -> Elements:
    """Takes a polynomial's values at 0, 1, 2, ... to its coefficients."""
    return Elements.constant(field.base, _lagrange_coefficients(field.modulus, points))


def _whole_cube(tables: Tables, eq_point: Elements | None, variables: int) -> list[Elements]:
    """The tables as columns of 2^variables entries, and then eq as one more table."""
    cube = [mle.extend(table, 1 << variables) for table in as_columns(tables)]
    return cube if eq_point is None else [*cube, mle.partial_lagrange(eq_point)[None]]


def _round(cube: Tables, captured: Tables, has_eq: bool, pairs: Any, program: Program) -> Elements:
    """The round polynomial of the first `pairs` pairs."""
    points = program.degree + 1 + has_eq
    t = Elements.constant(program.field.base, range(points))[:, None, None]
    lines = [x[:, 0::2] + t * (x[:, 1::2] - x[:, 0::2]) for x in cube]
    [terms] = evaluate(lines[: len(lines) - has_eq], captured, program=program)
    terms = terms * lines[-1][:, 0] if has_eq else terms
    values = sum(where(jnp.arange(terms.shape[-1]) < pairs, terms, 0), axes=(1,))
    return vecdot(interpolation_matrix(program.field, points), values).astype(program.field)


def round_polynomial(
    tables: Tables, captured: Tables, eq_point: Elements | None, *, program: Program
) -> Elements:
    cube = _whole_cube(tables, eq_point, max(num_variables(tables), 1))
    return _round(cube, captured, eq_point is not None, cube[0].shape[-1] // 2, program)


def converse(
    sponge: Sponge,
    polynomial: Elements,
    params: Parameters,
    exchange: challenger.Exchange = challenger.exchange,
) -> tuple[Sponge, Elements]:
    """Observes a round polynomial, and samples the round's challenge."""
    sponge, _ = challenger.observe(sponge, polynomial, params=params, exchange=exchange)
    return challenger.sample(
        sponge, field=polynomial.field, shape=(), params=params, exchange=exchange
    )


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

    def one_round(state: tuple[Any, Sponge], pairs: jax.Array) -> tuple[Any, Any]:
        cube, sponge = state
        polynomial = _round(cube, captured, has_eq, pairs, program)
        sponge, r = converse(sponge, polynomial, params)
        cube = [mle.extend(x[:, 0::2] + r * (x[:, 1::2] - x[:, 0::2]), x.shape[-1]) for x in cube]
        return (cube, sponge), (polynomial, r)

    # Rounds keep one shape for a while, so that XLA compiles few of them.
    cube = [x.astype(program.field) for x in _whole_cube(tables, eq_point, variables)]
    polynomials = Elements.full(program.field, 0, (0, program.degree + 1 + has_eq))
    point = Elements.full(program.field, 0, (0,))
    while variables:
        rounds = variables if variables <= 16 else 3
        pairs = jnp.asarray(np.uint32(1) << np.arange(variables, dtype=np.uint32)[::-1][:rounds])
        (cube, sponge), (more, challenges) = lax.scan(one_round, (cube, sponge), pairs)
        polynomials, point = (
            concatenate([polynomials, more], 0),
            concatenate([challenges[::-1], point]),
        )
        variables -= rounds
        cube = [x[:, : 1 << variables] for x in cube]
    evaluations = tuple(x.reshape(table.shape[:-1]) for x, table in zip(cube, tables, strict=False))
    return sponge, (polynomials, point, evaluations)


def verify(
    claim: Elements,
    proof: Proof,
    captured: Tables,
    eq_point: Elements | None,
    sponge: Sponge,
    *,
    program: Program,
    params: Parameters,
    evaluate: Evaluate = evaluate,
    exchange: challenger.Exchange = challenger.exchange,
) -> tuple[Sponge, jax.Array]:
    polynomials, point, evaluations = proof
    sponge, challenges = lax.scan(
        lambda s, g: converse(s, g, params, exchange), sponge, polynomials
    )
    [last] = evaluate(as_columns([x[..., None] for x in evaluations]), captured, program=program)
    last = last if eq_point is None else last * mle.eq(eq_point, point)
    # Each round's g(0) + g(1) is the value of the round before it at its challenge.
    promised = concatenate(
        [claim.astype(program.field)[None], poly.evaluate(polynomials, challenges)]
    )
    shown = concatenate(
        [polynomials[:, 0] + sum(polynomials, axes=(1,)), last.astype(program.field)]
    )
    reduced = jnp.stack([is_reduced(x).all() for x in (polynomials, *evaluations)]).all()
    return sponge, equal(promised, shown).all() & equal(challenges[::-1], point).all() & reduced


def first_violation(
    tables: Tables, captured: Tables, *, program: Program, evaluate: Evaluate = evaluate
) -> jax.Array:
    columns, length = as_columns(tables), tables[0].shape[-1]
    violated = ~equal(evaluate(columns, captured, program=program)[0], 0)
    # At some lengths LLVM takes exponential time over a search that has the products fused into it.
    violated = lax.optimization_barrier(violated)
    if length < 1 << num_variables(tables):
        zeros = [Elements.full(x.field, 0, (x.shape[0], 1)) for x in columns]
        violated = jnp.append(violated, ~equal(evaluate(zeros, captured, program=program)[0], 0))
    rows = jnp.where(violated, lax.iota(np.uint32, violated.size), np.uint32(2**32 - 1))
    return rows.min().astype(np.int32)
