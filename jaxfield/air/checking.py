"""Finds the first row that breaks an AIR, and says how."""

from __future__ import annotations

import functools
import linecache

import jax
import jax.numpy as jnp
import numpy as np

from jaxfield.air.definition import Definition
from jaxfield.air.tables import Witness, traced_rows
from jaxfield.arrays.reductions import sum
from jaxfield.arrays.shapes import stack
from jaxfield.programs.graph import Graph
from jaxfield.programs.rows import run_rows
from jaxfield.programs.symbols import Symbol
from jaxfield.runtime.operation import Implementation


class ConstraintError(ValueError):
    """A trace breaks its AIR, or lookups do not balance.

    `air` is the AIR's name. `constraint` is the number of the first that is not zero in `row`, and
    `value` its value there. `filename`, `lineno` and `line` give the Python that made it; they are
    None for an AIR from JSON. For lookups, `value` is a tuple that does not balance on `bus`.

    >>> try:
    ...     jf.Air(lambda t: [t.row - 1], width=1, name="ones").check(jf.KoalaBear([[1, 5]]))
    ... except jf.ConstraintError as error:
    ...     print(str(error).splitlines()[0])
    row 1 of 'ones' breaks constraint 0: it is 4, not 0
    """

    air: str | None = None
    row: int | None = None
    constraint: int | None = None
    value: int | list[int] | None = None
    bus: int | str | None = None
    filename: str | None = None
    lineno: int | None = None
    line: str | None = None


ConstraintError.__module__ = "jaxfield"


@functools.partial(jax.jit, static_argnums=(0, 2))
def first_broken_row(
    air: Definition, witness: Witness, implementation: Implementation
) -> jax.Array:
    """Or the number of rows."""
    tracer, given = traced_rows(air, witness)
    graph, values = tracer.graph, air.on(given, air.constraints).nodes.tolist()
    holds = Symbol(tracer, np.array([graph.other("is_zero", x) for x in values], int))
    most = tracer.field.modulus - 1  # or else a count would wrap
    groups = [holds[first : first + most] for first in range(0, len(holds), most)]
    broken = stack([len(group) - sum(group) for group in groups])  # type: ignore[arg-type]
    [counts] = run_rows(tracer, [broken], implementation)  # type: ignore[list-item]
    length = counts.shape[-1]
    rows = jnp.arange(length, dtype=np.uint32)
    return jnp.where((counts != 0).any(0), rows, np.uint32(length)).min()


def check(air: Definition, witness: Witness, implementation: Implementation) -> None:
    if any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(witness)):
        raise TypeError("check raises an error, so it cannot be traced. Under jit, use evaluate.")
    if air.constraints:
        with jax.ensure_compile_time_eval():
            row = int(first_broken_row(air, witness, implementation))
            if row < witness.trace.shape[-1]:
                length = witness.trace.shape[-1]
                raise error_at(air, around(witness, np.int32(row)), row, length)


def around(witness: Witness, row: jax.Array | np.int32) -> Witness:
    """With only this row and the next."""
    rows = (row + np.arange(2, dtype=np.int32)) % witness.trace.shape[-1]
    fixed = None if witness.fixed is None else witness.fixed[:, rows]
    return Witness(witness.trace[:, rows], witness.public, fixed)


def _values_at(air: Definition, pair: Witness, row: int, length: int) -> dict[str, list[int]]:
    values = {
        "public": pair.public.tolist(),
        "periodic": [period[row % len(period)] for period in air.periodic],
        "is_first": [int(row == 0)],
        "is_last": [int(row == length - 1)],
        "is_transition": [int(row < length - 1)],
    }
    for names, table in (("row", "next"), pair.trace), (("fixed", "fixed_next"), pair.fixed):
        if table is not None:
            values |= zip(names, table.to_numpy().T.tolist(), strict=True)
    return values


def error_at(air: Definition, pair: Witness, row: int, length: int) -> ConstraintError:
    p, given = pair.trace.field.modulus, _values_at(air, pair, row, length)
    graph = Graph(p)  # it folds constants
    numbers = air.copied_to(graph, lambda source, index: graph.constant(given[source][index]))
    values = (graph.value(numbers[step]) for step in air.constraints)
    constraint, value = next(((i, x) for i, x in enumerate(values) if x), (None, 0))
    if constraint is None:
        return ConstraintError(f"a lookup in row {row} of {air.name!r} met a zero denominator")
    shown = f"{value}, or {value - p}" if p - value < min(value, 2**20) else value
    message = f"row {row} of {air.name!r} breaks constraint {constraint}: it is {shown}, not 0"
    details: dict[str, object] = {"air": air.name, "row": row, "constraint": constraint}
    if air.lines:
        filename, lineno = air.lines[constraint]
        line = linecache.getline(filename, lineno).strip()
        message += f'\n  File "{filename}", line {lineno}\n    {line}'.rstrip()
        details |= {"filename": filename, "lineno": lineno, "line": line}
    error = ConstraintError(message)
    vars(error).update(details, value=value)
    return error
