"""A program's value on field arrays."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxfield.arrays.elementwise.reference import inverse
from jaxfield.fields.elements import Elements, concatenate
from jaxfield.programs.program import LEAVES, Program, assign_slots

OPERATIONS: dict[str, Callable[[Elements, Elements], Elements]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "invert": lambda a, _: inverse(a),
}

_LONGEST_UNROLLED = 40


def evaluate(
    tables: Sequence[Elements], captured: Sequence[Elements], *, program: Program
) -> list[Elements]:
    """The outputs at each entry of `[..., columns, entries]` tables; leading axes broadcast."""
    scalars = program.scalars(captured)
    shape = jnp.broadcast_shapes(*(table.shape[:-2] + table.shape[-1:] for table in tables))
    if len(program.steps) > _LONGEST_UNROLLED:
        return _evaluate_in_a_loop(tables, scalars, shape, program)
    leaves: dict[str, Any] = {
        "base": scalars.coefficients[0],
        "extension": scalars[program.base_scalars :],
    }
    leaves["column"] = [table[..., c, :] for table in tables for c in range(table.shape[-2])]
    values: list[Elements] = []
    for kind, a, b in program.steps:
        values.append(leaves[kind][a] if kind in LEAVES else OPERATIONS[kind](values[a], values[b]))
    return [values[step].broadcast_to(shape) for step in program.outputs]


def _evaluate_in_a_loop(
    tables: Sequence[Elements],
    scalars: Elements,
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
        leaves = [columns[..., a, :], scalars[a], scalars[a + program.base_scalars]]
        branches = [lambda leaf=leaf: leaf.broadcast_to(shape).varying_like(x) for leaf in leaves]
        result = lax.switch(
            kind, branches + [functools.partial(OPERATIONS[k], x, y) for k in kinds[3:]]
        )
        return values._map(lambda plane, new: plane.at[slot].set(new), result), None

    start = Elements.full(field, 0, (count, *shape)).varying_like(columns, scalars)
    values = lax.scan(run, start, code)[0]
    in_extension = program.extension_steps(
        [t.field.degree > 1 for t in tables for _ in range(t.shape[-2])]
    )
    outputs = [(values[slots[step]], in_extension[step]) for step in program.outputs]
    return [x if in_extension else x.coefficients[0] for x, in_extension in outputs]
