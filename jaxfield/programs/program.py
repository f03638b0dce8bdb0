"""A traced function of one row. The reference, the CPU and CUDA all run this form."""

from __future__ import annotations

import collections
import dataclasses
import functools
import hashlib
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from jaxfield.fields.description import FieldDescription
from jaxfield.fields.elements import Elements, concatenate
from jaxfield.programs.graph import Graph, Step


class Table(NamedTuple):
    columns: int
    in_extension: bool
    shift: int = 0  # row i of the function reads row (i + shift) mod length


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Program:
    field: FieldDescription  # the extension, unless the prime field has none
    tables: tuple[Table, ...]  # whose columns are numbered through
    scalars: tuple[bool, ...]  # for each captured element, whether it is in the extension
    steps: tuple[Step, ...]  # each after those that it reads
    results: tuple[tuple[int, ...], ...]  # for each array that it gives, a step for each column
    degree: int  # in the columns, if it is a polynomial

    @functools.cached_property
    def _digest(self) -> str:
        parts = [getattr(self, x.name) for x in dataclasses.fields(self)]
        parts[3] = [*map(tuple, self.steps)]
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def __repr__(self) -> str:
        return f"Program({self._digest})"

    def __hash__(self) -> int:
        return hash(self._digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self._digest == other._digest

    @functools.cached_property
    def outputs(self) -> tuple[int, ...]:
        return tuple(itertools.chain(*self.results))

    @functools.cached_property
    def table_of(self) -> list[int]:
        """For each column."""
        return [number for number, x in enumerate(self.tables) for _ in range(x.columns)]

    @functools.cached_property
    def in_extension(self) -> list[bool]:
        """For each step."""
        flags: list[bool] = []
        for kind, a, b in self.steps:
            match kind:
                case "column":
                    flags.append(self.tables[self.table_of[a]].in_extension)
                case "scalar":
                    flags.append(self.scalars[a])
                case "add" | "subtract" | "multiply":
                    flags.append(flags[a] or flags[b])
                case _:
                    flags.append(kind == "invert" and flags[a])
        return flags

    @functools.cached_property
    def result_fields(self) -> list[FieldDescription]:
        flags = (any(self.in_extension[step] for step in steps) for steps in self.results)
        return [self.field if flag else self.field.base for flag in flags]

    @functools.cached_property
    def uses(self) -> collections.Counter[int]:
        """How often each step is an operand or an output."""
        return collections.Counter([*(x for s in self.steps for x in s.operands), *self.outputs])

    @property
    def word_products(self) -> int:
        """Of 32-bit words, in the multiplications of one row."""
        words = [(self.field if flag else self.field.base).words for flag in self.in_extension]
        return sum(words[a] * words[b] for kind, a, b in self.steps if kind == "multiply")

    def on(self, tables: Sequence[Elements]) -> Program:
        """For tables of the same shapes, in these fields."""
        pairs = zip(self.tables, tables, strict=True)
        typed = tuple(table._replace(in_extension=x.field.degree > 1) for table, x in pairs)
        return self if typed == self.tables else dataclasses.replace(self, tables=typed)

    def with_results(self, graph: Graph, results: Sequence[Sequence[int]]) -> Program:
        """With the same inputs and degree, and these steps of a graph."""
        steps, outputs = graph.needed_for([step for result in results for step in result])
        numbers = iter(outputs)
        renumbered = tuple(tuple(next(numbers) for _ in result) for result in results)
        return dataclasses.replace(self, steps=steps, results=renumbered)

    def scalar_row(self, captured: Sequence[Elements]) -> Elements:
        """The captured elements in `field`, and last a 1.

        Without it, XLA would spend a kernel launch on filling a row of zeros.
        """
        parts = [x.reshape(x.size).astype(self.field) for x in captured]
        return concatenate([*parts, Elements.constant(self.field, [1])])
