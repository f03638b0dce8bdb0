"""A table's constraints and lookups, on any rows: the trace's, the quotient's or the verifier's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxfield.air import tables
from jaxfield.arrays.array import FieldArray
from jaxfield.arrays.elementwise import inverse
from jaxfield.arrays.reductions import powers
from jaxfield.arrays.shapes import concatenate, stack
from jaxfield.programs.rows import run_rows
from jaxfield.programs.symbols import Symbol
from jaxfield.programs.tracing import Tracer
from jaxfield.runtime.operation import Implementation
from jaxfield.stark import logup
from jaxfield.stark.statement import Statement, Table


class LookupChallenges(NamedTuple):
    prefixes: FieldArray  # one for each of a table's columns, which tells their buses apart
    betas: FieldArray  # the powers that compress a tuple


def lookup_challenges(
    statement: Statement, table: Table, alpha: FieldArray, beta: FieldArray
) -> LookupChallenges:
    betas = powers(beta, statement.sizes.tuple_length + 1)
    numbers = [statement.buses[column.bus] + 1 for column in table.columns]
    return LookupChallenges(alpha + betas[-1] * alpha.field.base(numbers), betas[:-1])


def next_columns(table: Table) -> dict[str, tuple[str, np.ndarray]]:
    """For each source that is read in the next row: its own name, and the columns that are."""
    read = table.air.reads | ({"lookup_next": [0]} if table.columns else {})
    sources = {"next": "row", "fixed_next": "fixed", "lookup_next": "lookup"}
    return {name: (own, np.array(read[name])) for name, own in sources.items() if name in read}


def selectors(
    table: Table, xs: FieldArray, vanishing: FieldArray, **how: Any
) -> dict[str, FieldArray]:
    """At the points `xs`, where x^height - 1 is `vanishing`. They are not normalised."""
    past_last = xs - xs.field.base.root_of_unity(table.height) ** -1
    columns = {"is_transition": past_last}
    for name, gap in {"is_first": xs - 1, "is_last": past_last}.items():
        if name in table.sources:
            columns[name] = vanishing * inverse(gap, **how)
    return {name: x for name, x in columns.items() if name in table.sources}


class Rows:
    """`columns` has each source of the table, with only the `next_columns` of the next row."""

    def __init__(
        self,
        table: Table,
        columns: Mapping[str, FieldArray],
        public: FieldArray,
        challenges: LookupChallenges | None,
    ) -> None:
        self.tracer = Tracer(public.field)
        self.row = {
            name: self.tracer.columns(x, x.shape[:-1]) for name, x in sorted(columns.items())
        }
        self.row["public"] = self.tracer.capture(public)
        shapes, air = table.air.layout.shapes, table.air
        for name, (_, read) in next_columns(table).items():
            if name in shapes and name in self.row:
                self.row[name] = self.row[name][
                    np.searchsorted(read, np.arange(*shapes[name]), "right") - 1
                ]
        steps = [*air.constraints, *(x for lookup in air.lookups for x in lookup.steps)]
        values = air.on({name: x for name, x in self.row.items() if name in shapes}, steps)
        self.own, count = values[: len(air.constraints)], len(air.constraints)
        self.fractions: list[tuple[Symbol, Symbol]] = []
        if challenges:
            prefixes, betas = map(self.tracer.capture, challenges)
            by_step = dict(zip(steps[count:], values[count:], strict=True))
            pairs = zip(table.columns, prefixes, strict=True)
            self.fractions = [logup.fraction(x, by_step, prefix, betas) for x, prefix in pairs]

    def numerators_and_denominators(self, implementation: Implementation) -> list[FieldArray]:
        sides: list[Any] = [stack([*side]) for side in zip(*self.fractions, strict=True)]
        return run_rows(self.tracer, sides, implementation)

    def folded(
        self, alpha: FieldArray, terminal: FieldArray | None, implementation: Implementation
    ) -> FieldArray:
        """The first constraint gets the highest power of alpha."""
        every: Any = self.own
        if terminal is not None:
            of_lookups = logup.constraints(self.fractions, self.row, self.tracer.capture(terminal))
            every = concatenate([every, stack(of_lookups)])
        return run_rows(self.tracer, [tables.folded(every, alpha)], implementation)[0].astype(
            alpha.field
        )
