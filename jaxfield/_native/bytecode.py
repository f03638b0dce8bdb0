"""A program as instructions for the interpreter of ffi/field/program.h."""

from __future__ import annotations

import collections
import functools

import numpy as np

from jaxfield.reference.programs import LEAVES, Program, assign_slots

_OPERATIONS = ["copy", "add", "subtract", "multiply", "invert", "output"]  # Instruction::Operation
_PREVIOUS, _SLOT, _PARAMETER, _COLUMN = range(4)  # Instruction::Source


@functools.lru_cache(maxsize=64)
def assemble(program: Program, *, all_wide: bool, elementwise: bool) -> tuple[np.ndarray, int]:
    """The `[instructions, 4]` code, and the number of slots that it needs."""
    steps = program.steps
    wide = program.wide_steps([all_wide or own for own in program.wide_columns])
    readers: dict[int, list[int]] = collections.defaultdict(list)
    for position, (kind, a, b) in enumerate(steps):
        for operand in () if kind in LEAVES else (a,) if kind == "invert" else (a, b):
            readers[operand].append(position)
    for output in program.outputs:
        readers[output].append(len(steps))

    # A parameter is read in place, and so is a column that is needed once.
    computed = [
        position
        for position, step in enumerate(steps)
        if step.kind not in LEAVES or (step.kind == "column" and len(readers[position]) > 1)
    ]
    follower = dict(zip(computed, [*computed[1:], len(steps)], strict=False))
    stored = [
        position in follower
        and (
            set(readers[position]) != {follower[position]}
            or (position in program.outputs and len(program.outputs) > 1)
        )
        for position in range(len(steps))
    ]
    slots, count = assign_slots(program, stored)

    def value(step: int, source: int, index: int = 0) -> int:
        return index << 3 | source << 1 | wide[step]

    def leaf(step: int) -> int:
        return value(step, _COLUMN if steps[step].kind == "column" else _PARAMETER, steps[step].a)

    def place(step: int) -> int:
        return value(step, _SLOT, slots[step]) if stored[step] else value(step, _PREVIOUS)

    def read(step: int, reader: int) -> int:
        if step not in follower:
            return leaf(step)
        return value(step, _PREVIOUS) if follower[step] == reader < len(steps) else place(step)

    code = []
    for position in computed:
        kind, a, b = steps[position]
        if kind == "column":
            code.append(("copy", leaf(position), 0, place(position)))
            continue
        if kind == "multiply" and wide[b]:
            a, b = b, a
        code.append(
            (kind, read(a, position), 0 if kind == "invert" else read(b, position), place(position))
        )
    for number, output in enumerate(program.outputs):
        if elementwise or output not in follower:
            result = value(output, _PREVIOUS, number)
            code.append(("output" if elementwise else "copy", read(output, len(steps)), 0, result))
    return np.array([(_OPERATIONS.index(kind), *rest) for kind, *rest in code], np.uint32), count
