"""A program's value on field arrays."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.arrays.elementwise.reference import equal, inverse, less
from jaxfield.fields.conversions import bit_field
from jaxfield.fields.elements import Elements, concatenate, stack, where
from jaxfield.fields.planes import Shape
from jaxfield.programs.graph import BINARY, LEAVES
from jaxfield.programs.program import Program
from jaxfield.programs.slots import Slots

_LONGEST_UNROLLED = 40


def _flag(condition: jax.Array, like: Elements) -> Elements:
    return where(condition, Elements.full(like.field.base, 1), 0)


# Each gets its operands, and the step's `b`.
_OPERATIONS: dict[str, Callable[[Elements, Elements, jax.Array], Elements]] = {
    "add": lambda x, y, _: x + y,
    "subtract": lambda x, y, _: x - y,
    "multiply": lambda x, y, _: x * y,
    "less": lambda x, y, _: _flag(less(x.coefficients[0], y.coefficients[0]), x),
    "invert": lambda x, _, __: inverse(x),
    "is_zero": lambda x, _, __: _flag(equal(x, 0), x),
    "bits": lambda x, _, b: bit_field(x.coefficients[0], b // 64, b % 64),
}


def evaluate(
    tables: Sequence[Elements], captured: Sequence[Elements], *, program: Program
) -> list[Elements]:
    """Each result as `[..., columns, entries]`, from such tables. Leading axes broadcast."""
    shape = jnp.broadcast_shapes(*(table.shape[:-2] + table.shape[-1:] for table in tables))
    tables = [
        x._map(functools.partial(jnp.roll, shift=-table.shift, axis=-1)) if table.shift else x
        for x, table in zip(tables, program.tables, strict=False)
    ]
    run = _in_a_loop if len(program.steps) > _LONGEST_UNROLLED else _unrolled
    return run(tables, program.scalar_row(captured), shape, program)


def _unrolled(
    tables: Sequence[Elements], scalars: Elements, shape: Shape, program: Program
) -> list[Elements]:
    starts = [0, *itertools.accumulate(table.columns for table in program.tables)]
    values: list[Elements] = []
    for kind, a, b in program.steps:
        if kind == "column":
            table = program.table_of[a]
            values.append(tables[table][..., a - starts[table], :])
        elif kind == "scalar":
            values.append(scalars[a] if program.scalars[a] else scalars[a].coefficients[0])
        elif kind == "constant":
            values.append(Elements.full(program.field.base, a))
        else:
            y = values[b if kind in BINARY else a]
            values.append(_OPERATIONS[kind](values[a], y, jnp.uint32(b)))
    return [
        stack([values[step].astype(field).broadcast_to(shape) for step in steps], -2)
        for steps, field in zip(program.results, program.result_fields, strict=True)
    ]


def _in_a_loop(
    tables: Sequence[Elements], scalars: Elements, shape: Shape, program: Program
) -> list[Elements]:
    """With every value in one field, as XLA takes minutes over a long straight program."""
    field = program.field if any(program.in_extension) else program.field.base

    def widened(x: Elements) -> Elements:
        return x.coefficients[0] if field.degree == 1 else x.astype(field)

    constants = [step.a for step in program.steps if step.kind == "constant"]
    uniform = concatenate([Elements.constant(field, constants), widened(scalars)])
    whole = [widened(x).broadcast_to((*shape[:-1], *x.shape[-2:])) for x in tables]
    columns = concatenate([*whole, Elements.full(field, 0, (*shape[:-1], 1, shape[-1]))], -2)
    kinds = sorted({step.kind for step in program.steps} - set(LEAVES))
    slots = Slots([step.operands for step in program.steps], kept=program.outputs)
    code, constant = [], itertools.count()
    for number, (kind, a, b) in enumerate(program.steps):
        if kind in LEAVES:
            index = (
                next(constant) if kind == "constant" else a + len(constants) * (kind == "scalar")
            )
            instruction = int(kind != "column"), index, 0, 0
        else:
            instruction = 2 + kinds.index(kind), slots[a], slots[b if kind in BINARY else a], b
        code.append((*instruction, slots.take(number)))
        slots.release_operands(number)

    def run(values: Elements, instruction: jax.Array) -> tuple[Elements, None]:
        kind, a, b, detail, slot = instruction
        x, y = values[a], values[b]
        branches = [lambda: columns[..., a, :], lambda: uniform[a]]
        branches += [functools.partial(_OPERATIONS[name], x, y, detail) for name in kinds]
        typed = [
            lambda f=f: f().astype(field).broadcast_to(shape).varying_like(x) for f in branches
        ]
        result = lax.switch(kind.astype(np.int32), typed)
        return values._map(lambda plane, new: plane.at[slot].set(new), result), None

    start = Elements.full(field, 0, (slots.count, *shape)).varying_like(columns, uniform)
    values = lax.scan(run, start, jnp.array(np.array(code, np.uint32)))[0]
    results = [values[np.array([slots[step] for step in steps])] for steps in program.results]
    return [
        (x if wanted.degree > 1 else x.coefficients[0]).moveaxis(0, -2)
        for x, wanted in zip(results, program.result_fields, strict=True)
    ]
