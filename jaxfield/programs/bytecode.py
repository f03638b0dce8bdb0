"""A program as instructions for the interpreter of ffi/kernels/programs/program.h."""

from __future__ import annotations

import functools
import itertools

import numpy as np

from jaxfield.programs.program import Program, Step, assign_slots

# Instruction::Operation
_OPERATIONS = (
    *("add", "subtract", "multiply", "scale", "base add", "base subtract", "base multiply"),
    *("column", "base column", "invert", "output", "base output"),
)
_SEGMENT_STEPS = 512


@functools.lru_cache(maxsize=64)
def assemble(program: Program, *, once_bound: bool, elementwise: bool) -> tuple[np.ndarray, int]:
    """The `[segments, instructions, 4]` code, and the number of slots that it needs."""
    segments = [program] if elementwise else _split_sum(program)
    codes, slots = zip(*(_instructions(s, once_bound, elementwise) for s in segments), strict=True)
    # A segment's value is its last result, so the shorter ones start with sums of zeros.
    zero = _scalar(program.base_scalars + program.extension_scalars)
    idle, longest = (_OPERATIONS.index("base add"), zero, zero, 0), max(map(len, codes))
    padded = [[idle] * (longest - len(code)) + code for code in codes]
    return np.array(padded, np.uint32), max(*slots, 1)


def _scalar(index: int) -> int:
    return 2 * index + 1


def _instructions(
    program: Program, once_bound: bool, elementwise: bool
) -> tuple[list[tuple[int, ...]], int]:
    steps = program.steps
    extension = program.extension_steps([once_bound or flag for flag in program.extension_columns])
    computed = [step.kind not in ("base", "extension") for step in steps]
    slots, count = assign_slots(program, computed)

    def operand(step: int) -> int:
        kind, index, _ = steps[step]
        return (
            2 * slots[step]
            if computed[step]
            else _scalar(index + program.base_scalars * (kind == "extension"))
        )

    code = []

    def emit(kind: str, in_extension: bool, *fields: int) -> None:
        code.append((_OPERATIONS.index(kind if in_extension else f"base {kind}"), *fields))

    for position, (kind, a, b) in enumerate(steps):
        if kind == "column":
            emit(kind, extension[position], a, 0, slots[position])
        elif kind == "multiply" and extension[a] != extension[b]:
            emit("scale", True, *map(operand, (a, b) if extension[a] else (b, a)), slots[position])
        elif computed[position]:
            emit(
                kind,
                extension[position] or kind == "invert",
                operand(a),
                operand(b),
                slots[position],
            )
    for number, output in enumerate(program.outputs):
        if elementwise:
            emit("output", extension[output], operand(output), operand(output), number)
        elif not computed[output]:
            emit(
                "add",
                True,
                operand(output),
                _scalar(program.base_scalars + program.extension_scalars),
                0,
            )
    return code, count


def _split_sum(program: Program) -> list[Program]:
    """Programs that add up to this one: the only parallel work of a sumcheck's late rounds."""
    steps, uses, cuts = program.steps, program.uses, [program.outputs[0]]
    # The output is a chain of sums. Each continues its earlier operand, if only it reads that.
    position = cuts[0]
    while steps[position].kind == "add" and uses[position := min(steps[position][1:])] == 1:
        if cuts[-1] - position >= _SEGMENT_STEPS and position >= _SEGMENT_STEPS // 2:
            cuts.append(position)
    segments = [_without_start(program, *ends) for ends in itertools.zip_longest(cuts, cuts[1:])]
    # Segments repeat the work that they share.
    pays = len(segments) * max(len(s.steps) for s in segments) <= 1.5 * len(steps)
    return segments if pays else [program]


def _without_start(program: Program, end: int, start: int | None) -> Program:
    """Step `end`, less the sum `start` of its chain."""
    zero = {} if start is None else {start: Step("extension", program.extension_scalars)}
    return program.only(program.needed(end, known=zero), zero)
