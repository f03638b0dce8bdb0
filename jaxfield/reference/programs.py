"""A traced function as a small typed program, and its value on field arrays."""

from __future__ import annotations

import collections
import dataclasses
import functools
import operator
from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.reference.elements import Elements, concatenate
from jaxfield.reference.elementwise import inverse

if TYPE_CHECKING:
    from jaxfield.fields import Field

LEAVES = ("column", "narrow", "wide")  # the parameters are in the prime field or in the extension
OPERATIONS: dict[str, Any] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "invert": lambda a, _: inverse(a),
}

_LONGEST_UNROLLED = 40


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
    field: Field  # the extension
    wide_columns: tuple[bool, ...]  # which columns are in the extension
    narrow_parameters: int
    wide_parameters: int
    constants: tuple[int, ...]  # the last of the narrow parameters
    steps: tuple[Step, ...]  # each after those that it reads
    outputs: tuple[int, ...]
    degree: int  # in the columns

    def wide_steps(self, wide_columns: Sequence[bool]) -> list[bool]:
        """Which steps have a value in the extension, if these columns do."""
        wide: list[bool] = []
        for kind, a, b in self.steps:
            if kind in LEAVES:
                wide.append(wide_columns[a] if kind == "column" else kind == "wide")
            else:
                wide.append(wide[a] or wide[b])
        return wide

    def word_products(self, wide_columns: Sequence[bool]) -> int:
        """Of 32-bit words, in the multiplications at one entry, if these columns are wide."""
        fields = self.field.base, self.field
        words = [fields[is_wide].words for is_wide in self.wide_steps(wide_columns)]
        return sum(words[a] * words[b] for kind, a, b in self.steps if kind == "multiply")

    @property
    def operations(self) -> int:
        """The steps that take work. A parameter is read in place."""
        return sum(step.kind not in ("narrow", "wide") for step in self.steps)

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
    def column_fields(self) -> list[Field]:
        return [self.field if wide else self.field.base for wide in self.wide_columns]

    @functools.cached_property
    def output_fields(self) -> list[Field]:
        wide = self.wide_steps(self.wide_columns)
        return [self.field if wide[step] else self.field.base for step in self.outputs]

    def parameters(self, captured: Sequence[Elements]) -> Elements:
        """The narrow parameters, the wide ones, a 0 and a 1, as one row in the extension.

        The 1 is never read. XLA would spend a kernel launch on filling a row of zeros alone.
        """
        narrow = [x.reshape(x.size) for x in captured if x.field.degree == 1]
        wide = [x.reshape(x.size) for x in captured if x.field.degree > 1]
        constants = Elements.constant(self.field.base, self.constants)
        ends = Elements.constant(self.field, [0, 1])
        return concatenate([concatenate([*narrow, constants]).astype(self.field), *wide, ends])


def evaluate(
    tables: Sequence[Elements], captured: Sequence[Elements], *, program: Program
) -> list[Elements]:
    """The outputs at each entry of `[..., columns, entries]` tables; leading axes broadcast."""
    parameters = program.parameters(captured)
    shape = jnp.broadcast_shapes(*(table.shape[:-2] + table.shape[-1:] for table in tables))
    if len(program.steps) > _LONGEST_UNROLLED:
        return _evaluate_in_a_loop(tables, parameters, shape, program)
    leaves: dict[str, Any] = {
        "narrow": parameters.coefficients[0],
        "wide": parameters[program.narrow_parameters :],
    }
    leaves["column"] = [table[..., c, :] for table in tables for c in range(table.shape[-2])]
    values: list[Elements] = []
    for kind, a, b in program.steps:
        values.append(leaves[kind][a] if kind in LEAVES else OPERATIONS[kind](values[a], values[b]))
    return [values[step].broadcast_to(shape) for step in program.outputs]


def _evaluate_in_a_loop(
    tables: Sequence[Elements],
    parameters: Elements,
    shape: tuple[int, ...],
    program: Program,
) -> list[Elements]:
    """The same with every value in the extension, as XLA takes minutes over a long program."""
    field = program.field
    columns = concatenate(
        [t.astype(field).broadcast_to((*shape[:-1], *t.shape[-2:])) for t in tables], -2
    )
    slots, count = assign_slots(program)
    kinds = [*LEAVES, *sorted({step.kind for step in program.steps} & set(OPERATIONS))]
    code = np.array(
        [
            (kinds.index(kind), *((a, a) if kind in LEAVES else (slots[a], slots[b])), slot)
            for (kind, a, b), slot in zip(program.steps, slots, strict=True)
        ],
        np.int32,
    )

    def run(values: Elements, instruction: Any) -> tuple[Elements, None]:
        kind, a, b, slot = instruction
        x, y = values[a], values[b]
        leaves = [columns[..., a, :], parameters[a], parameters[a + program.narrow_parameters]]
        branches = [lambda leaf=leaf: leaf.broadcast_to(shape).varying_like(x) for leaf in leaves]
        result = lax.switch(
            kind, branches + [functools.partial(OPERATIONS[k], x, y) for k in kinds[3:]]
        )
        return values._map(lambda plane, new: plane.at[slot].set(new), result), None

    start = Elements.full(field, 0, (count, *shape)).varying_like(columns, parameters)
    values = lax.scan(run, start, code)[0]
    is_wide = program.wide_steps([t.field.degree > 1 for t in tables for _ in range(t.shape[-2])])
    outputs = [(values[slots[step]], is_wide[step]) for step in program.outputs]
    return [x if is_wide else x.coefficients[0] for x, is_wide in outputs]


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
