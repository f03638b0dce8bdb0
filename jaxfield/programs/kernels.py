"""The kernels that run a program."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Collection, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from jaxfield.arrays.elementwise.kernels import MOST_XLA_PRODUCTS
from jaxfield.fields.description import FieldDescription
from jaxfield.fields.elements import Elements
from jaxfield.fields.planes import Shape
from jaxfield.programs import bytecode, cuda_source, reference
from jaxfield.programs.program import Program
from jaxfield.runtime import modules, nvrtc
from jaxfield.runtime.call import Operand, Result, call
from jaxfield.runtime.operation import composite, kernel_of
from jaxfield.runtime.sharding import Split

type Tables = Sequence[Elements]

# Shorter rows are broadcast in memory, so that the kernel can take them as one long row.
_SHORTEST_OWN_ROW = 256
_MOST_LIGHT_STEPS = 16


def packed_scalars(program: Program, captured: Tables) -> jax.Array:
    """Each in whole 16-byte pieces."""
    words = jnp.stack(program.scalars(captured).planes, axis=-1)
    return jnp.pad(words, ((0, 0), (0, -program.field.words % 4)))


def call_program(
    kernel: str,
    program: Program,
    source: str | None,
    scalars: jax.Array,
    others: Sequence[Operand],
    tables: Tables,
    results: Sequence[Result],
    split: Split,
    on: Collection[str] = ("cpu", "cuda"),
    **attributes: Any,
) -> list[Any]:
    """`split` is along the tables' entries, and its operands are filled in here."""
    codes = [
        bytecode.assemble(program, once_bound=is_bound, elementwise=kernel == "fuse")
        for is_bound in (False, True)
    ]
    operands: list[Operand] = [
        *((jnp.asarray(code), 3) for code, _ in codes),
        (scalars, 2),
        *others,
    ]
    places = [None] * len(operands) + [1] * len(tables)
    return call(
        kernel,
        operands + [(table, 2) for table in tables],
        results,
        [dataclasses.replace(split, operands=places, depends_on=program)],
        on,
        slots=[slots for _, slots in codes],
        degree=program.field.degree,
        **nvrtc.attributes(source),
        **attributes,
    )


def platforms_for(program: Program) -> list[str]:
    """A field that is not built in has no interpreter, and so needs a generated kernel."""
    if program.field.is_builtin:
        return ["cpu", "cuda"]
    is_short = program.field.words <= modules.limit("max_planes")
    return (
        ["cuda"] if is_short and cuda_source.fuse_source(program) and nvrtc.is_available() else []
    )


def has_kernel(*_: object, program: Program, **__: object) -> bool:
    return bool(platforms_for(program))


@kernel_of(reference.evaluate, fits=has_kernel, any_field=True)
def evaluate(tables: Tables, captured: Tables, *, program: Program) -> list[Elements]:
    batch = jnp.broadcast_shapes(*(table.shape[:-2] for table in tables))
    length = tables[0].shape[-1]
    if length < _SHORTEST_OWN_ROW:
        tables = [table.broadcast_to(batch + table.shape[-2:]) for table in tables]
    # A single entry is not worth a compilation.
    is_interpreted = math.prod(batch) * length < 2 and program.field.is_builtin
    source = None if is_interpreted else cuda_source.fuse_source(program)
    results = [(field, (length,)) for field in program.output_fields]
    scalars, split = packed_scalars(program, captured), Split([], [0] * len(results))
    return call_program(
        "fuse", program, source, scalars, [], tables, results, split, platforms_for(program)
    )


def is_light(program: Program) -> bool:
    if len(program.steps) > _MOST_LIGHT_STEPS or any(s.kind == "invert" for s in program.steps):
        return False
    return program.word_products(program.extension_columns) <= MOST_XLA_PRODUCTS


def _fused_is_faster_on(arrays: Tables, _: Tables, *, program: Program, **__: object) -> list[str]:
    """XLA's wanted loop is better at a few operations: on a CPU for single words, and on a GPU for
    short rows, or where the kernel would need an array broadcast in memory.
    """
    length = jnp.broadcast_shapes((1,), *(x.shape for x in arrays))[-1]
    gains = {
        "cpu": any(field.words > 1 for field in program.output_fields),
        "cuda": all(x.shape[-1] == length >= _SHORTEST_OWN_ROW for x in arrays),
    }
    return [name for name in platforms_for(program) if gains[name] or not is_light(program)]


@composite(fits=has_kernel, faster_on=_fused_is_faster_on, any_field=True)
def fused(
    arrays: Tables,
    captured: Tables,
    *,
    program: Program,
    types: Sequence[tuple[FieldDescription, Shape]],
    kernels: bool,
) -> list[Elements]:
    """`types` are those of the plain function's results, which may be smaller than the arrays."""
    shape = jnp.broadcast_shapes((1,), *(x.shape for x in arrays))
    arrays = arrays or [Elements.full(program.field.base, 0, (0, 1))]
    tables = (
        [x[..., None, :].broadcast_to((*x.shape[:-1], 1, shape[-1])) for x in arrays]
        if program.extension_columns
        else arrays
    )

    def cut(x: Elements, wanted: Shape) -> Elements:
        if not x.size and 0 not in wanted:
            raise ValueError("a fused function with empty inputs cannot have outputs that are not")
        return x[tuple(slice(n) for n in (1,) * (len(shape) - len(wanted)) + wanted)].reshape(
            wanted
        )

    outputs = evaluate.using(kernels)(tables, captured, program=program)
    return [cut(x, wanted).astype(field) for x, (field, wanted) in zip(outputs, types, strict=True)]
