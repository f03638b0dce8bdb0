"""The sumcheck prover's kernels."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxfield.arrays.elementwise.kernels import multiply
from jaxfield.arrays.reductions.kernels import sum_over_shards
from jaxfield.challenger.kernels import sponge_operands, sponge_results
from jaxfield.challenger.reference import Sponge
from jaxfield.fields.elements import Elements, concatenate, where
from jaxfield.mle import kernels as mle
from jaxfield.poseidon2.parameters import Parameters, is_compiled
from jaxfield.programs.kernels import call_program, evaluate, packed_scalars
from jaxfield.programs.linear_layer import linear_layer
from jaxfield.programs.program import Program
from jaxfield.runtime import nvrtc
from jaxfield.runtime.call import Operand, Result
from jaxfield.runtime.operation import kernel_of
from jaxfield.runtime.sharding import MeshAxes, Split, gather
from jaxfield.sumcheck import reference
from jaxfield.sumcheck.cuda_source import sumcheck_source
from jaxfield.sumcheck.reference import Proof, Stage, Tables

_FEWEST_REWRITTEN_STEPS, _MOST_LAYER_INPUTS = 256, 4096


def _with_cheaper_layer(program: Program, captured: Tables, length: int) -> tuple[Program, Tables]:
    """The linear layer's values at each unit vector and at zero give its weights."""
    if len(program.steps) < _FEWEST_REWRITTEN_STEPS:
        return program, captured
    parts = linear_layer(program)
    inputs, base = len(parts.layer.extension_columns), program.field.base
    pays = 16 * inputs <= length and parts.weighted.operations < 0.7 * program.operations
    if not pays or not 0 < inputs <= _MOST_LAYER_INPUTS:
        return program, captured
    units = where(jnp.eye(inputs, inputs + 1, dtype=bool), Elements.full(base, 1), 0)
    [values] = evaluate.kernel([units], captured, program=parts.layer)
    weights = concatenate([values[:-1] - values[-1], values[-1:]]).astype(program.field)
    return parts.weighted, [*captured, weights]


def _round_operands(program: Program, eq_point: Elements | None) -> list[Operand]:
    point = (
        Elements.full(program.field, 0, (0,))
        if eq_point is None
        else eq_point.astype(program.field)
    )
    return [(reference.interpolation_matrix(program.field, program.degree + 1), 2), (point, 1)]


def _splits_into_cubes(columns: Tables) -> Callable[[int], bool]:
    length = columns[0].shape[1]
    return lambda shard: shard > 1 and length & (length - 1) == 0


def _round(
    program: Program, scalars: jax.Array, columns: Tables, eq_point: Elements | None
) -> Elements:
    def from_shards(mesh_axes: MeshAxes, *operands: Any) -> list[Elements]:
        _, _, scalars, _, point, *shards = operands
        eq_point = point if point.size else None
        return [_round_of_shards(program, scalars, shards, eq_point, mesh_axes)[None]]

    has_eq = eq_point is not None
    source = sumcheck_source(program, has_eq, None)
    result = program.field, (1, program.degree + 1 + has_eq)
    split = Split([], [None], from_shards, _splits_into_cubes(columns))
    return call_program(
        "sumcheck_round",
        program,
        source,
        scalars,
        _round_operands(program, eq_point),
        columns,
        [result],
        split,
    )[0][0]


def _round_of_shards(
    program: Program,
    scalars: jax.Array,
    shards: Tables,
    eq_point: Elements | None,
    mesh_axes: MeshAxes,
) -> Elements:
    """The first variables number the shards."""
    if eq_point is None:
        return sum_over_shards(_round(program, scalars, shards, None), mesh_axes)
    outer = eq_point.size - reference.num_variables(shards)
    polynomials = gather(_round(program, scalars, shards, eq_point[outer:]), mesh_axes, 1)
    return mle.evaluate.kernel(polynomials, eq_point[:outer], zeros=0)


@kernel_of(reference.round_polynomial, fits=lambda *_, program: program.field.is_builtin)
def round_polynomial(
    tables: Tables, captured: Tables, eq_point: Elements | None, *, program: Program
) -> Elements:
    program, captured = _with_cheaper_layer(program, captured, tables[0].shape[-1])
    return _round(
        program, packed_scalars(program, captured), reference.as_columns(tables), eq_point
    )


def _prove_from_shards(
    program: Program, params: Parameters, mesh_axes: MeshAxes, *operands: Any
) -> list[Any]:
    """Round by round. When a shard is down to one entry, every device takes all that are left."""
    _, _, scalars, _, eq_point, lanes, counters, *shards = operands
    type State = tuple[Tables, Elements, Elements]  # the tables, eq's unbound point, its bound part

    def gathered(state: State) -> State:
        return [gather(x[:, 0], mesh_axes, 1) for x in state[0]], state[1], state[2]

    def polynomial(is_sharded: bool, state: State) -> Elements:
        columns, unbound, scale = state
        kinds = tuple(x.field.degree > 1 for x in columns for _ in range(x.shape[0]))
        typed = dataclasses.replace(program, extension_columns=kinds)
        arguments = typed, scalars, columns, unbound if unbound.size else None
        sums = _round_of_shards(*arguments, mesh_axes) if is_sharded else _round(*arguments)
        return multiply.kernel(sums, scale)

    def bind(state: State, r: Elements) -> State:
        columns, unbound, scale = state
        if unbound.size:
            scale = multiply.kernel(scale, mle.eq.kernel(unbound[-1:], r[None]))
        return [mle.fix_last_variables.kernel(x, r[None]) for x in columns], unbound[:-1], scale

    local = reference.num_variables(shards)
    stages = [
        Stage(
            1,
            gathered if k == local else lambda x: x,
            functools.partial(polynomial, k < local),
            bind,
        )
        for k in range(local + lax.axis_size(mesh_axes).bit_length() - 1)
    ]
    start: State = shards, eq_point, Elements.full(program.field, 1)
    end, sponge, polynomials, point = reference.run_rounds(
        stages, start, (lanes, counters), params, True
    )
    return [polynomials, point, *sponge, *end[0]]


def _platforms(program: Program, params: Parameters) -> list[str]:
    """A parameter set that is not built in needs a generated kernel."""
    if not program.field.is_builtin:
        return []
    if is_compiled(params=params):
        return ["cpu", "cuda"]
    return ["cuda"] if sumcheck_source(program, False, params) and nvrtc.is_available() else []


@kernel_of(
    reference.prove,
    fits=lambda *_, **options: bool(_platforms(**options)),
    faster_on=lambda *_, **options: _platforms(**options),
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
    variables, has_eq, field = reference.num_variables(tables), eq_point is not None, program.field
    if not variables:
        return reference.prove(tables, captured, eq_point, sponge, program=program, params=params)
    program, captured = _with_cheaper_layer(program, captured, tables[0].shape[-1])
    columns = reference.as_columns(tables)
    results: list[Result] = [
        (field, (variables, program.degree + 1 + has_eq)),
        (field, (variables,)),
    ]
    results += [*sponge_results(params), *((field, (x.shape[0], 1)) for x in columns)]
    split = Split(
        [],
        [None] * len(results),
        functools.partial(_prove_from_shards, program, params),
        _splits_into_cubes(columns),
    )
    others = _round_operands(program, eq_point) + sponge_operands(sponge)
    source = sumcheck_source(program, has_eq, params)
    polynomials, point, state, counters, *values = call_program(
        "sumcheck_prove",
        program,
        source,
        packed_scalars(program, captured),
        others,
        columns,
        results,
        split,
        _platforms(program, params),
        set=params._identity,
        width=params.width,
    )
    evaluations = tuple(
        x.reshape(table.shape[:-1]) for x, table in zip(values, tables, strict=True)
    )
    return (state, counters), (polynomials, point, evaluations)
