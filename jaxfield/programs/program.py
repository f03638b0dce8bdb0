"""A traced function as a small typed program."""

from __future__ import annotations

import collections
import dataclasses
import functools
from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from jaxfield.fields.description import FieldDescription
from jaxfield.fields.elements import Elements, concatenate

if TYPE_CHECKING:
    pass

LEAVES = ("column", "base", "extension")  # the scalars are in the prime field or in the extension


class Step(NamedTuple):
    """A leaf with the index `a`, or an operation on the steps `a` and `b`."""

    kind: str
    a: int
    b: int = 0

    def moved(self, places: Mapping[int, int]) -> Step:
        """With its operands at their new places."""
        return self if self.kind in LEAVES else Step(self.kind, places[self.a], places[self.b])


@dataclasses.dataclass(frozen=True)
class Program:
    field: FieldDescription  # the extension, unless the prime field has none
    extension_columns: tuple[bool, ...]  # which columns are in the extension
    base_scalars: int
    extension_scalars: int
    constants: tuple[int, ...]  # the last of the base scalars
    steps: tuple[Step, ...]  # each after those that it reads
    outputs: tuple[int, ...]
    degree: int  # in the columns

    def extension_steps(self, extension_columns: Sequence[bool]) -> list[bool]:
        """Which steps have a value in the extension, if these columns do."""
        extension: list[bool] = []
        for kind, a, b in self.steps:
            if kind in LEAVES:
                extension.append(extension_columns[a] if kind == "column" else kind == "extension")
            else:
                extension.append(extension[a] or extension[b])
        return extension

    def word_products(self, extension_columns: Sequence[bool]) -> int:
        """Of 32-bit words, in the multiplications at one entry, if these columns are extension."""
        fields = self.field.base, self.field
        words = [
            fields[in_extension].words for in_extension in self.extension_steps(extension_columns)
        ]
        return sum(words[a] * words[b] for kind, a, b in self.steps if kind == "multiply")

    @property
    def operations(self) -> int:
        """The steps that take work. A scalar is read in place."""
        return sum(step.kind not in ("base", "extension") for step in self.steps)

    @functools.cached_property
    def uses(self) -> collections.Counter[int]:
        """How often each step is an operand or an output."""
        operands = (x for kind, *both in self.steps if kind not in LEAVES for x in both)
        return collections.Counter([*operands, *self.outputs])

    def needed(self, end: int, known: Container[int]) -> list[int]:
        """Step `end` and those that it depends on, in order. A `known` step depends on none."""
        found, pending = set(), [end]
        while pending:
            position = pending.pop()
            kind, *operands = self.steps[position]
            if position not in found and position not in known and kind not in LEAVES:
                pending += operands
            found.add(position)
        return sorted(found)

    def only(self, positions: Sequence[int], leaves: Mapping[int, Step]) -> Program:
        """These steps, with some replaced by `leaves`. The last is the output."""
        places = {old: new for new, old in enumerate(positions)}
        steps = tuple(leaves.get(old, self.steps[old]).moved(places) for old in positions)
        return dataclasses.replace(self, steps=steps, outputs=(len(steps) - 1,))

    @property
    def column_fields(self) -> list[FieldDescription]:
        return [
            self.field if extension else self.field.base for extension in self.extension_columns
        ]

    @functools.cached_property
    def output_fields(self) -> list[FieldDescription]:
        extension = self.extension_steps(self.extension_columns)
        return [self.field if extension[step] else self.field.base for step in self.outputs]

    def scalars(self, captured: Sequence[Elements]) -> Elements:
        """The base scalars, the extension ones, a 0 and a 1, as one row in the extension.

        The 1 is never read. XLA would spend a kernel launch on filling a row of zeros alone.
        """
        base = [x.reshape(x.size) for x in captured if x.field.degree == 1]
        extension = [x.reshape(x.size) for x in captured if x.field.degree > 1]
        constants = Elements.constant(self.field.base, self.constants)
        ends = Elements.constant(self.field, [0, 1])
        return concatenate([concatenate([*base, constants]).astype(self.field), *extension, ends])


def assign_slots(program: Program, stored: Sequence[bool] | None = None) -> tuple[list[int], int]:
    """A slot for each `stored` step, free again after its last use, and the number of slots."""
    last_use = {step: step for step in range(len(program.steps))}
    for position, (kind, a, b) in enumerate(program.steps):
        if kind not in LEAVES:
            last_use[a] = last_use[b] = position
    last_use |= dict.fromkeys(program.outputs, len(program.steps))
    slots: list[int] = []
    free: list[int] = []
    count = 0
    for position, (kind, a, b) in enumerate(program.steps):
        if kind not in LEAVES:
            free += [slots[s] for s in {a, b} if last_use[s] == position and slots[s] >= 0]
        if stored is not None and not stored[position]:
            slots.append(-1)
        else:
            slots.append(free.pop() if free else count)
            count = max(count, slots[-1] + 1)
    return slots, count
