"""The sumcheck prover's kernels."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax
from jax import lax

from jaxfield.arrays.elementwise.kernels import multiply
from jaxfield.arrays.reductions.kernels import sum_over_shards
from jaxfield.challenger.kernels import sponge_operands, sponge_results
from jaxfield.challenger.reference import Sponge
from jaxfield.fields.elements import Elements
from jaxfield.mle import kernels as mle
from jaxfield.poseidon2.parameters import Parameters, is_compiled
from jaxfield.programs.bytecode import assemble
from jaxfield.programs.kernels import LONGEST_LOOP_ROW, call_program, cpu_code, cuda_code, evaluate
from jaxfield.programs.plans import Plan, plan_sum
from jaxfield.programs.program import Program
from jaxfield.programs.projection import project
from jaxfield.programs.weights import values_of
from jaxfield.runtime import nvrtc, platforms
from jaxfield.runtime.call import Code, Operand, Result
from jaxfield.runtime.operation import kernel_of
from jaxfield.runtime.sharding import MeshAxes, Split, gather
from jaxfield.sumcheck import cuda_source, reference
from jaxfield.sumcheck.reference import Proof, Stage, Tables


def _plan(program: Program) -> Plan:
    return plan_sum(program, cuda_source.is_small(program))


def _platforms(
    tables: Tables, *_: object, program: Program, params: Parameters | None = None
) -> list[str]:
    """A parameter set that is not built in needs the kernel of a small program."""
    if not program.field.is_builtin:
        return []
    is_small, has_set = cuda_source.is_small(program), not params or is_compiled(params=params)
    fits_cuda = is_small or tables[0].shape[-1] <= LONGEST_LOOP_ROW
    fits_cuda &= has_set or (is_small and params is not None and cuda_source.fits_a_warp(params))
    return ["cpu"] * has_set + ["cuda"] * (fits_cuda and nvrtc.is_available())


def _has_kernel(*operands: Any, **options: Any) -> bool:
    return platforms.default() in _platforms(*operands, **options)


def _code(
    tables: Tables, program: Program, has_eq: bool, params: Parameters | None
) -> dict[str, Callable[[int], Code]]:
    def for_cpu(_: int) -> Code:
        bindings = (False, True) if params else (False,)
        return cpu_code(*(assemble(_plan(program), once_bound=flag) for flag in bindings))

    def for_cuda(_: int) -> Code:
        if cuda_source.is_small(program):
            return cuda_code(cuda_source.small_source(program, has_eq, params))
        return cuda_code(cuda_source.round_kernel(_plan(program), params is not None))

    code = {"cpu": for_cpu, "cuda": for_cuda}
    return {name: code[name] for name in _platforms(tables, program=program, params=params)}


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
        scalars, _, point, *shards = operands
        eq_point = point if point.size else None
        return [_round_of_shards(program, scalars, shards, eq_point, mesh_axes)[None]]

    has_eq = eq_point is not None
    result = program.field, (1, program.degree + 1 + has_eq)
    split = Split([], [None], from_shards, _splits_into_cubes(columns))
    return call_program(
        "sumcheck_round",
        program,
        _code(columns, program, has_eq, None),
        [(scalars, 2), *_round_operands(program, eq_point)],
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


@kernel_of(reference.round_polynomial, fits=_has_kernel, faster_on=_platforms)
def round_polynomial(
    tables: Tables, captured: Tables, eq_point: Elements | None, *, program: Program
) -> Elements:
    return _round(
        program, _plan(program).packed_scalars(captured), reference.as_columns(tables), eq_point
    )


def _prove_from_shards(
    program: Program, params: Parameters, mesh_axes: MeshAxes, *operands: Any
) -> list[Any]:
    """Round by round. When a shard is down to one entry, every device takes all that are left."""
    scalars, _, eq_point, lanes, counters, *shards = operands
    type State = tuple[Tables, Elements, Elements]  # the tables, eq's unbound point, its bound part

    def gathered(state: State) -> State:
        return [gather(x[:, 0], mesh_axes, 1) for x in state[0]], state[1], state[2]

    def polynomial(is_sharded: bool, state: State) -> Elements:
        columns, unbound, scale = state
        arguments = program.on(columns), scalars, columns, unbound if unbound.size else None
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


@kernel_of(reference.prove, fits=_has_kernel, faster_on=_platforms)
def prove(
    tables: Tables,
    captured: Tables,
    eq_point: Elements | None,
    sponge: Sponge,
    *,
    program: Program,
    params: Parameters,
) -> tuple[Sponge, Proof]:
    if not reference.num_variables(tables):
        return reference.prove(tables, captured, eq_point, sponge, program=program, params=params)
    columns, parts = reference.as_columns(tables), project(program)
    if parts and _has_kernel(tables, program=parts.rest, params=params):
        weighted = [*captured, values_of(parts.weights, program.scalar_row(captured))]
        projected = evaluate.kernel(columns, captured, program=parts.forms)
        projected += evaluate.kernel(columns, weighted, program=parts.linear)
        sponge, (polynomials, point, _) = _prove(
            projected, weighted, eq_point, sponge, parts.rest, params
        )
        values: Tables = [mle.evaluate.kernel(x, point, zeros=0) for x in columns]
    else:
        sponge, (polynomials, point, values) = _prove(
            columns, captured, eq_point, sponge, program, params
        )
    pairs = zip(values, tables, strict=True)
    return sponge, (polynomials, point, tuple(x.reshape(table.shape[:-1]) for x, table in pairs))


def _prove(
    columns: Tables,
    captured: Tables,
    eq_point: Elements | None,
    sponge: Sponge,
    program: Program,
    params: Parameters,
) -> tuple[Sponge, Proof]:
    variables, has_eq, field = reference.num_variables(columns), eq_point is not None, program.field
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
    polynomials, point, state, counters, *values = call_program(
        "sumcheck_prove",
        program,
        _code(columns, program, has_eq, params),
        [(_plan(program).packed_scalars(captured), 2), *others],
        columns,
        results,
        split,
        set=params._identity,
        width=params.width,
    )
    return (state, counters), (polynomials, point, values)
