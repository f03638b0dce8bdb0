"""The kernels that run a traced program."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp

from jaxfield._native import bytecode, challenger, generated, mle, nvrtc
from jaxfield._native.call import Operand, Result, call
from jaxfield._native.elementwise import MOST_XLA_PRODUCTS, multiply
from jaxfield._native.linear_layer import linear_layer
from jaxfield._native.reductions import sum_over_shards
from jaxfield._native.sharding import MeshAxes, Split, gather
from jaxfield.reference import sumcheck as reference
from jaxfield.reference.challenger import Sponge
from jaxfield.reference.conversions import to_words
from jaxfield.reference.elements import Elements, concatenate, stack, where
from jaxfield.reference.programs import Program
from jaxfield.reference.sumcheck import Proof, Tables

if TYPE_CHECKING:
    from jaxfield._poseidon2_parameters import Parameters

_SHORTEST_GENERATED = 2  # entries; a single one is not worth a compilation
# Shorter rows are broadcast in memory, so that the kernel can take them as one long row.
_SHORTEST_OWN_ROW = 256
_MOST_LIGHT_STEPS = 16
_FEWEST_REWRITTEN_STEPS, _MOST_LAYER_INPUTS = 256, 4096


def _call(
    kernel: str,
    program: Program,
    source: str | None,
    parameters: jax.Array,
    own: Sequence[Operand],
    tables: Tables,
    results: Sequence[Result],
    split: Split,
    **attributes: Any,
) -> list[Any]:
    """`split` is along the tables' entries, and its operands are filled in here."""
    codes = [
        bytecode.assemble(program, all_wide=wide, elementwise=kernel == "fuse")
        for wide in (False, True)
    ]
    operands: list[Operand] = [
        *((jnp.asarray(code), 3) for code, _ in codes),
        (parameters, 2),
        *own,
    ]
    places = [None] * len(operands) + [1] * len(tables)
    split = dataclasses.replace(split, operands=places, depends_on=program)
    operands += [(table, 2) for table in tables]
    return call(
        kernel,
        operands,
        results,
        [split],
        slots=[slots for _, slots in codes],
        **nvrtc.attributes(source),
        **attributes,
    )


def _packed(program: Program, captured: Tables) -> jax.Array:
    return to_words(program.parameters(captured))


def evaluate(tables: Tables, captured: Tables, *, program: Program) -> list[Elements]:
    batch = jnp.broadcast_shapes(*(table.shape[:-2] for table in tables))
    length = tables[0].shape[-1]
    if length < _SHORTEST_OWN_ROW:
        tables = [table.broadcast_to(batch + table.shape[-2:]) for table in tables]
    source = (
        generated.fuse_source(program) if math.prod(batch) * length >= _SHORTEST_GENERATED else None
    )
    results = [(field, (length,)) for field in program.output_fields]
    return _call(
        "fuse",
        program,
        source,
        _packed(program, captured),
        [],
        tables,
        results,
        Split([], [0] * len(results)),
    )


def _is_light(program: Program) -> bool:
    if len(program.steps) > _MOST_LIGHT_STEPS or any(s.kind == "invert" for s in program.steps):
        return False
    return program.word_products(program.wide_columns) <= MOST_XLA_PRODUCTS


def fused_is_faster_on(arrays: Tables, _: Tables, *, program: Program, **__: Any) -> list[str]:
    """XLA's own loop is better at a few operations: on a CPU for single words, and on a GPU for
    short rows, or where the kernel would need an array broadcast in memory.
    """
    if not _is_light(program):
        return ["cpu", "cuda"]
    length = jnp.broadcast_shapes((1,), *(x.shape for x in arrays))[-1]
    has_long_rows = all(x.shape[-1] == length >= _SHORTEST_OWN_ROW for x in arrays)
    is_wide = any(field.words > 1 for field in program.output_fields)
    return ["cpu"] * is_wide + ["cuda"] * has_long_rows


def first_violation_is_faster_on(*_: Tables, program: Program) -> list[str]:
    """XLA fuses a few operations with the test for zero, and so writes only a boolean a row."""
    return [] if _is_light(program) else ["cpu", "cuda"]


fused = functools.partial(reference.fused, evaluate=evaluate)
first_violation = functools.partial(reference.first_violation, evaluate=evaluate)
verify = functools.partial(reference.verify, evaluate=evaluate, exchange=challenger.exchange)


def _with_cheaper_layer(program: Program, captured: Tables, length: int) -> tuple[Program, Tables]:
    """The linear layer's values at each unit vector and at zero give its weights."""
    if len(program.steps) < _FEWEST_REWRITTEN_STEPS:
        return program, captured
    parts = linear_layer(program)
    inputs, base = len(parts.layer.wide_columns), program.field.base
    pays = 16 * inputs <= length and parts.weighted.operations < 0.7 * program.operations
    if not pays or not 0 < inputs <= _MOST_LAYER_INPUTS:
        return program, captured
    units = where(jnp.eye(inputs, inputs + 1, dtype=bool), Elements.full(base, 1), 0)
    [values] = evaluate([units], captured, program=parts.layer)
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
    return lambda own: own > 1 and length & (length - 1) == 0


def _round(
    program: Program, parameters: jax.Array, columns: Tables, eq_point: Elements | None
) -> Elements:
    def from_shards(mesh_axes: MeshAxes, *operands: Any) -> list[Elements]:
        _, _, parameters, _, point, *shards = operands
        eq_point = point if point.size else None
        return [_round_of_shards(program, parameters, shards, eq_point, mesh_axes)[None]]

    has_eq = eq_point is not None
    source = generated.sumcheck_source(program, has_eq, None)
    result = program.field, (1, program.degree + 1 + has_eq)
    split = Split([], [None], from_shards, _splits_into_cubes(columns))
    return _call(
        "sumcheck_round",
        program,
        source,
        parameters,
        _round_operands(program, eq_point),
        columns,
        [result],
        split,
    )[0][0]


def _round_of_shards(
    program: Program,
    parameters: jax.Array,
    shards: Tables,
    eq_point: Elements | None,
    mesh_axes: MeshAxes,
) -> Elements:
    """The first variables number the shards."""
    if eq_point is None:
        return sum_over_shards(_round(program, parameters, shards, None), mesh_axes)
    outer = eq_point.size - reference.num_variables(shards)
    polynomials = gather(_round(program, parameters, shards, eq_point[outer:]), mesh_axes, 1)
    return mle.evaluate(polynomials, eq_point[:outer], zeros=0)


def round_polynomial(
    tables: Tables, captured: Tables, eq_point: Elements | None, *, program: Program
) -> Elements:
    program, captured = _with_cheaper_layer(program, captured, tables[0].shape[-1])
    return _round(program, _packed(program, captured), reference.as_columns(tables), eq_point)


def _prove_from_shards(
    program: Program, params: Parameters, mesh_axes: MeshAxes, *operands: Any
) -> list[Any]:
    """Round by round. When a shard is down to one entry, every device takes all that are left."""
    _, _, parameters, _, eq_point, state, counters, *columns = operands
    sponge, is_sharded, scale = (state, counters), True, Elements.full(program.field, 1)
    polynomials: list[Elements] = []
    point: list[Elements] = []
    while is_sharded or columns[0].shape[1] > 1:
        unbound = eq_point[: eq_point.size - len(point)] if eq_point.size else None
        if is_sharded:
            polynomial = _round_of_shards(program, parameters, columns, unbound, mesh_axes)
        else:
            polynomial = _round(program, parameters, columns, unbound)
        polynomials.append(multiply(polynomial, scale))
        sponge, r = reference.converse(sponge, polynomials[-1], params, challenger.exchange)
        point.insert(0, r)
        if unbound is not None:
            scale = multiply(scale, mle.eq(unbound[-1:], r[None]))
        columns = [mle.fix_last_variables(x, r[None]) for x in columns]
        program = dataclasses.replace(program, wide_columns=(True,) * len(program.wide_columns))
        if is_sharded and columns[0].shape[1] == 1:
            columns, is_sharded = [gather(x[:, 0], mesh_axes, 1) for x in columns], False
    return [stack(polynomials, 0), stack(point), *sponge, *columns]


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
    results += [*challenger.sponge_results(params), *((field, (x.shape[0], 1)) for x in columns)]
    split = Split(
        [],
        [None] * len(results),
        functools.partial(_prove_from_shards, program, params),
        _splits_into_cubes(columns),
    )
    own = _round_operands(program, eq_point) + challenger.sponge_operands(sponge)
    source = generated.sumcheck_source(program, has_eq, params)
    polynomials, point, state, counters, *values = _call(
        "sumcheck_prove",
        program,
        source,
        _packed(program, captured),
        own,
        columns,
        results,
        split,
        set=params.number,
    )
    evaluations = tuple(
        x.reshape(table.shape[:-1]) for x, table in zip(values, tables, strict=True)
    )
    return (state, counters), (polynomials, point, evaluations)
