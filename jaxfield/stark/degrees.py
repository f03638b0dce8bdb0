"""Degrees as Plonky3 counts them. They fix the quotient's size and how lookups share columns."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Sequence

from jaxfield.air.definition import SELECTORS, Definition, Lookup
from jaxfield.stark import logup
from jaxfield.stark.logup import Column


@dataclasses.dataclass(frozen=True)
class Degree:
    """Of an expression modulo p. Constants fold, and nothing else cancels."""

    p: int
    degree: int = 0
    constant: int | None = None

    def _with(self, other: Degree | int, name: str) -> Degree:
        other = other if isinstance(other, Degree) else Degree(self.p, 0, other % self.p)
        if self.constant is not None and other.constant is not None:
            return Degree(
                self.p, 0, getattr(operator, name)(self.constant, other.constant) % self.p
            )
        if name != "mul":
            return Degree(self.p, max(self.degree, other.degree))
        is_zero = 0 in (self.constant, other.constant)
        return Degree(self.p, 0, 0) if is_zero else Degree(self.p, self.degree + other.degree)

    __add__ = functools.partialmethod(_with, name="add")
    __sub__ = functools.partialmethod(_with, name="sub")
    __mul__ = functools.partialmethod(_with, name="mul")


class Degrees:
    """In columns, or given a `height` in the variable of the trace's polynomials."""

    add, subtract, multiply = map(staticmethod, (operator.add, operator.sub, operator.mul))

    def __init__(self, air: Definition, modulus: int, height: int | None = None) -> None:
        self.air, self.modulus, self.height = air, modulus, height
        self.values = dict(enumerate(air.copied_to(self, self._leaf)))

    def constant(self, value: int) -> Degree:
        return Degree(self.modulus, 0, value % self.modulus)

    def _leaf(self, source: str, index: int = 0) -> Degree:
        n = self.height
        if source in ("public", "is_transition"):
            return Degree(self.modulus, int(source == "is_transition" and n is not None))
        period = len(self.air.periodic[index]) if source == "periodic" else n
        return Degree(self.modulus, n - n // period if n and period else 1)

    def highest(self, columns: Sequence[Column]) -> int:
        """In columns, of the AIR's constraints and those of its lookups."""
        challenge, cell = self._leaf("public"), self._leaf("row")
        betas = [challenge] * max((len(x.values) for x in self.air.lookups), default=0)
        fractions = [logup.fraction(x, self.values, challenge, betas) for x in columns]
        row = {name: self._leaf(name) for name in SELECTORS}
        cells = {"lookup": [cell] * (len(columns) + 1), "lookup_next": [cell]}
        own = [self.values[x] for x in self.air.constraints]
        degree = max(
            (x.degree for x in own + logup.constraints(fractions, {**row, **cells}, challenge)),
            default=0,
        )
        return (
            degree if self.height is None else degree and -((1 - degree) // max(self.height - 1, 1))
        )

    def of_shared_column(self, lookups: Sequence[Lookup]) -> int:
        tuples = [
            max((self.values[x].degree for x in lookup.values), default=0) for lookup in lookups
        ]
        counts = (self.values[lookup.multiplicity].degree for lookup in lookups)
        return sum(tuples) + max(1, *map(operator.sub, counts, tuples))


@functools.lru_cache(maxsize=256)
def columns_and_degree(
    air: Definition, modulus: int, table: int, height: int | None, zero_knowledge: bool
) -> tuple[tuple[Column, ...], int, int]:
    """The lookup columns, the degree, and log2 of the quotient's chunks without masks.

    Periodic columns make these depend on the height. Without one, they count as full columns.
    """
    coarse = Degrees(air, modulus)
    exact = Degrees(air, modulus, height) if air.periodic else coarse

    def log_chunks(columns: Sequence[Column]) -> int:
        degree = max(exact.highest(columns), air.degree_hint or 0)
        return (max(degree + zero_knowledge, 2) - 2).bit_length()

    budget = (
        (1 << log_chunks(logup.columns_of(air.lookups, table, lambda _: False)))
        + 1
        - zero_knowledge
    )
    columns = logup.columns_of(air.lookups, table, lambda x: coarse.of_shared_column(x) <= budget)
    return columns, exact.highest(columns), log_chunks(columns)


@functools.lru_cache(maxsize=256)
def constraint_degree(air: Definition, modulus: int, height: int) -> int:
    """In the variable of the trace's polynomials."""
    values = Degrees(air, modulus, height).values
    return max((values[x].degree for x in air.constraints), default=0)
