"""The kernels that run a traced program."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax.numpy as jnp

from jaxfield._native import bytecode, challenger, generated, modules, nvrtc, platforms
from jaxfield._native.call import Operand, Result, call
from jaxfield.reference import sumcheck as reference
from jaxfield.reference.challenger import Sponge
from jaxfield.reference.elements import Elements
from jaxfield.reference.programs import Program
from jaxfield.reference.sumcheck import Proof, Tables

if TYPE_CHECKING:
    from jaxfield._poseidon2_parameters import Parameters

_SHORTEST_GENERATED = 2  # entries; a single one is not worth a compilation
# Shorter rows are broadcast in memory, so that the kernel can take them as one long row.
_SHORTEST_OWN_ROW = 256


def _call(
    kernel: str,
    program: Program,
    source: str | None,
    captured: Tables,
    own: Sequence[Operand],
    tables: Tables,
    results: Sequence[Result],
    **attributes: int,
) -> list[Any]:
    codes = [
        bytecode.assemble(program, all_wide=wide, elementwise=kernel == "fuse")
        for wide in (False, True)
    ]
    operands: list[Operand] = [(jnp.asarray(code), 2) for code, _ in codes]
    operands += [(row, 1) for row in program.parameters(captured)]
    has_gpu = "cuda" in modules.PLATFORMS and "cuda" in platforms.present()
    key = nvrtc.load(source) if source and has_gpu else 0
    operands += [*own, *((table, 2) for table in tables)]
    return call(
        kernel, operands, results, slots=[slots for _, slots in codes], generated=key, **attributes
    )


def evaluate(tables: Tables, captured: Tables, *, program: Program) -> list[Elements]:
    batch = jnp.broadcast_shapes(*(table.shape[:-2] for table in tables))
    length = tables[0].shape[-1]
    if length < _SHORTEST_OWN_ROW:
        tables = [table.broadcast_to(batch + table.shape[-2:]) for table in tables]
    source = (
        generated.fuse_source(program) if math.prod(batch) * length >= _SHORTEST_GENERATED else None
    )
    return _call(
        "fuse",
        program,
        source,
        captured,
        [],
        tables,
        [(field, (length,)) for field in program.output_fields],
    )


fused = functools.partial(reference.fused, evaluate=evaluate)
first_violation = functools.partial(reference.first_violation, evaluate=evaluate)
verify = functools.partial(reference.verify, evaluate=evaluate, exchange=challenger.exchange)


def _round_operands(program: Program, eq_point: Elements | None) -> list[Operand]:
    point = (
        Elements.full(program.field, 0, (0,))
        if eq_point is None
        else eq_point.astype(program.field)
    )
    return [(reference.interpolation_matrix(program.field, program.degree + 1), 2), (point, 1)]


def round_polynomial(
    tables: Tables, captured: Tables, eq_point: Elements | None, *, program: Program
) -> Elements:
    has_eq = eq_point is not None
    source = generated.sumcheck_source(program, has_eq, None)
    result = program.field, (1, program.degree + 1 + has_eq)
    own = _round_operands(program, eq_point)
    return _call(
        "sumcheck_round", program, source, captured, own, reference.as_columns(tables), [result]
    )[0][0]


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
    shapes = [(variables, program.degree + 1 + has_eq), (variables,), (len(program.wide_columns),)]
    polynomials, point, values, state, counters = _call(
        "sumcheck_prove",
        program,
        generated.sumcheck_source(program, has_eq, params),
        captured,
        _round_operands(program, eq_point) + challenger.sponge_operands(sponge),
        reference.as_columns(tables),
        [*((field, shape) for shape in shapes), *challenger.sponge_results(params)],
        set=params.number,
    )
    ends = [0, *itertools.accumulate(math.prod(table.shape[:-1]) for table in tables)]
    evaluations = tuple(
        values[a:b].reshape(t.shape[:-1])
        for t, (a, b) in zip(tables, itertools.pairwise(ends), strict=True)
    )
    return (state, counters), (polynomials, point, evaluations)
