"""A plan's loops as a CUDA kernel, and the table of jobs that its warps share out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from jaxfield.programs import loops
from jaxfield.programs.cuda_shapes import Shape
from jaxfield.programs.cuda_source import prologue
from jaxfield.programs.plans import Plan

_MOST_JOBS, _LEAST_JOB_COST = 1024, 300
_MOST_INLINED_COST = 12_000  # past it, products in the extension are calls


class LoopKernel(NamedTuple):
    source: str
    table: np.ndarray  # the jobs as (shape, first record, units, 0), and then the records
    layout: tuple[int, int, int]  # as `Loops` in ffi/kernels/programs/program.h


def loop_kernel(
    plan: Plan, header: str, members: str, signature: str, *, once_bound: bool, threads: int = 0
) -> LoopKernel:
    """`once_bound` is whether the kernel also meets its columns in the extension."""
    program = plan.form.program
    shapes = [Shape(loop, program, once_bound) for loop in plan.loops]
    work = loops.work(plan.loops)
    wanted = max(work // _MOST_JOBS, _LEAST_JOB_COST)
    jobs, start = [], 0
    for number, shape in enumerate(shapes):
        units, size = shape.records.shape
        step = max(wanted // shape.loop.cost, 1)
        for first in range(0, units, step):
            count = min(step, units - first)
            # Long jobs start first. The others run in the order of their columns, to share reads.
            column = _first_column(shape.loop, first)
            rank = -shape.loop.cost * (shape.loop.cost > 4 * wanted), column
            jobs.append((rank, (number, start + first * size, count, 0)))
        start += shape.records.size
    table = np.concatenate(
        [np.array([job for _, job in sorted(jobs)]).ravel(), *(x.records.ravel() for x in shapes)]
    )
    parts = [(part, loop.parts) for loop in plan.loops for part in loop.parts]
    is_compact = sum(loops.cost_of(*x, once_bound) for x in parts) > _MOST_INLINED_COST
    varies_in_extension = once_bound or any(
        x.in_extension and x.degree and x.kind != "output" for x, _ in parts
    )
    resident = 512 if varies_in_extension or program.field.coefficient_words > 1 else 1024
    threads = threads or (resident if len(jobs) >= 64 else 256)
    cases = "".join(f"\n      case {k}: return run(Shape{k}());" for k in range(len(shapes)))
    source = f"""#define JF_PRODUCT {"__noinline__" if is_compact else "__forceinline__"}
{prologue(program.field, header)}
{"\n".join(shape.struct(f"Shape{k}") for k, shape in enumerate(shapes))}
struct Traced {{
  using E = ::E;
  static constexpr int kThreads = {threads};
  {members}
  template <class Run>
  __device__ __forceinline__ static void with_shape(u32 shape, Run run) {{
    switch (shape) {{{cases}
    }}
  }}
}};
extern "C" __global__ void __launch_bounds__({threads}, {resident // threads}) generated{signature}
"""
    longest = max(wanted, *(loop.cost for loop in plan.loops))
    return LoopKernel(source, table.astype(np.uint32), (len(jobs), threads, work // (4 * longest)))


def _first_column(loop: loops.Loop, unit: int) -> int:
    place = 0
    for part in loop.parts:
        if part.kind == "column":
            return loop.units[unit][place]
        place += part.data.count(None) + (part.kind in ("scalar", "output"))
    return 0


def rows_kernel(plan: Plan) -> LoopKernel:
    program = plan.form.program
    members = f"""using Result = {"E" if program.result_fields[0].degree > 1 else "F"};
  static constexpr bool kIsWeighted = {int(plan.is_weighted)};"""
    signature = """(
    const __grid_constant__ Fuse p, Loops loops, Divisor length) {
  map_rows<Traced>(p, loops, length);
}"""
    return loop_kernel(plan, "programs/generated_rows", members, signature, once_bound=False)
