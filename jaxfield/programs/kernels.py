"""The kernels that run a program."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxfield.arrays.elementwise.kernels import MOST_XLA_PRODUCTS
from jaxfield.fields.description import FieldDescription
from jaxfield.fields.elements import Elements
from jaxfield.fields.planes import Shape
from jaxfield.programs import bytecode, cuda_loops, cuda_source, reference
from jaxfield.programs.cuda_loops import LoopKernel
from jaxfield.programs.plans import plan_rows
from jaxfield.programs.program import Program
from jaxfield.runtime import modules, nvrtc, platforms
from jaxfield.runtime.call import Code, Operand, Result, call
from jaxfield.runtime.operation import composite, kernel_of
from jaxfield.runtime.sharding import Split

type Tables = Sequence[Elements]

# Shorter rows are broadcast in memory, so that the kernel can take them as one long row.
_SHORTEST_OWN_ROW = 256
_MOST_LIGHT_STEPS = 16
LONGEST_LOOP_ROW = 2**29 - 1  # a loop finds its columns by a signed 32-bit stride in bytes


def cpu_code(*codes: np.ndarray) -> Code:
    """The bytecode for the given columns, and for a prover that for bound ones."""
    return Code(np.concatenate(codes), {"layout": codes[0].size, **nvrtc.attributes(None)})


def cuda_code(kernel: LoopKernel | str) -> Code:
    if isinstance(kernel, str):
        return Code(np.ones(1, np.uint32), {"layout": (), **nvrtc.attributes(kernel)})
    return Code(kernel.table, {"layout": kernel.layout, **nvrtc.attributes(kernel.source)})


def call_program(
    kernel: str,
    program: Program,
    code: Mapping[str, Callable[[int], Code]],
    operands: Sequence[Operand],
    tables: Tables,
    results: Sequence[Result],
    split: Split,
    **attributes: Any,
) -> list[Any]:
    """`operands` start with the scalars. `split` is along the entries, and is filled in here."""
    places = [None] * len(operands) + [1] * len(tables)
    shifts = [table.shift for table in program.tables] or [0]
    return call(
        kernel,
        [*operands, *((table, 2) for table in tables)],
        results,
        [] if any(shifts) else [dataclasses.replace(split, operands=places, depends_on=program)],
        code,
        degree=program.field.degree,
        shifts=shifts,
        **attributes,
    )


def platforms_for(tables: Tables, *_: object, program: Program, **__: object) -> list[str]:
    """The CPU interprets the built-in fields, and a GPU compiles any that fit its planes."""
    length = max((x.shape[-1] for x in tables if x.shape), default=0)
    has_strides = max([0, *(x.columns for x in program.tables), *map(len, program.results)]) > 1
    fits_cuda = program.field.words <= modules.limit("max_planes") and (
        length <= LONGEST_LOOP_ROW or not has_strides or cuda_source.fits_one_thread(program)
    )
    return ["cpu"] * program.field.is_builtin + ["cuda"] * (fits_cuda and nvrtc.is_available())


def has_kernel(*operands: Any, **options: Any) -> bool:
    return platforms.default() in platforms_for(*operands, **options)


@kernel_of(reference.evaluate, fits=has_kernel, faster_on=platforms_for, any_field=True)
def evaluate(tables: Tables, captured: Tables, *, program: Program) -> list[Elements]:
    batch = jnp.broadcast_shapes(*(table.shape[:-2] for table in tables))
    length, plan = tables[0].shape[-1], plan_rows(program)
    if length < _SHORTEST_OWN_ROW:
        tables = [table.broadcast_to(batch + table.shape[-2:]) for table in tables]

    def for_cuda(rows: int) -> Code:
        # The straight kernel gives each row blocks of its own, which short rows would leave idle.
        if cuda_source.fits_one_thread(program) and (rows == 1 or length >= _SHORTEST_OWN_ROW // 2):
            return cuda_code(cuda_source.fuse_source(program))
        return cuda_code(cuda_loops.rows_kernel(plan))

    code = {"cpu": lambda _: cpu_code(bytecode.assemble(plan)), "cuda": for_cuda}
    results = [
        (f, (len(x), length)) for f, x in zip(program.result_fields, program.results, strict=True)
    ]
    return call_program(
        "fuse",
        program,
        {name: code[name] for name in platforms_for(tables, program=program)},
        [(plan.packed_scalars(captured), 2)],
        tables,
        results,
        Split([], [1] * len(results)),
    )


def is_light(program: Program) -> bool:
    if len(program.steps) > _MOST_LIGHT_STEPS or any(s.kind == "invert" for s in program.steps):
        return False
    return program.word_products <= MOST_XLA_PRODUCTS


def _fused_is_faster_on(arrays: Tables, _: Tables, *, program: Program, **__: object) -> list[str]:
    """XLA's own loop is better at a few operations: on a CPU for single words, and on a GPU for
    short rows, or where the kernel would need an array broadcast in memory.
    """
    length = jnp.broadcast_shapes((1,), *(x.shape for x in arrays))[-1]
    gains = {
        "cpu": any(field.words > 1 for field in program.result_fields),
        "cuda": all(x.shape[-1] == length >= _SHORTEST_OWN_ROW for x in arrays),
    }
    return [
        name
        for name in platforms_for(arrays, program=program)
        if gains[name] or not is_light(program)
    ]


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
        if program.tables
        else arrays
    )

    def cut(x: Elements, wanted: Shape) -> Elements:
        if not x.size and 0 not in wanted:
            raise ValueError("a fused function with empty inputs cannot have outputs that are not")
        return x[tuple(slice(n) for n in (1,) * (len(shape) - len(wanted)) + wanted)].reshape(
            wanted
        )

    outputs = evaluate.using(kernels)(tables, captured, program=program)
    return [
        cut(x[..., 0, :], wanted).astype(field)
        for x, (field, wanted) in zip(outputs, types, strict=True)
    ]
