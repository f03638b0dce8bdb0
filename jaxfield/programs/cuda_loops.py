"""A plan's loops as a CUDA kernel, and the table of jobs that its warps share out."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxfield.programs import loops
from jaxfield.programs.cuda_shapes import Shape
from jaxfield.programs.cuda_source import prologue
from jaxfield.programs.lists import Lists
from jaxfield.programs.loops import Loop
from jaxfield.programs.plans import Plan

_MOST_JOBS, _LEAST_JOB_COST = 1024, 128
_MOST_INLINED_COST = 12_000  # past it, products in the extension are calls
_GROUP_COST, _LARGEST_GROUP = 160, 8
_MULTIPROCESSORS, _CACHE_BYTES = 128, 48 << 20


class LoopKernel(NamedTuple):
    source: str
    table: np.ndarray  # the jobs as (shape, first record, groups, 0), the lists and the records
    layout: tuple[int, ...]  # as `LoopLayout` in ffi/kernels/programs/launch.cuh


def _grouped(loop: Loop, plan: Plan, once_bound: bool) -> Shape:
    """Short units run a few at a time. The last is repeated, with no weight, to fill its group."""
    cost = sum(loops.cost_of(part, loop.parts, once_bound) for part in loop.parts)
    together = max(min(_GROUP_COST // cost, _LARGEST_GROUP, len(loop.units) // 4), 1)
    together = 1 if loop.places("linear", "quadratic") else together
    last = [*loop.units[-1]]
    for place in loop.places("output") if plan.is_weighted else ():
        last[place] = plan.zero
    filled = Loop(loop.parts, loop.units + [last] * (-len(loop.units) % together))
    return Shape(filled, plan.form.program, once_bound, together)


def _group_costs(shape: Shape, lists: Lists | None) -> list[int]:
    loop, places = shape.loop, shape.loop.places("linear", "quadratic")
    if not lists or not places:
        return [loop.cost * shape.together] * len(shape.records)
    return [loop.cost + sum(lists.costs[unit[x]] for x in places) for unit in loop.units]


def _runs(costs: Sequence[int], wanted: int) -> Iterator[tuple[int, int, int]]:
    """The first place, count and cost of runs that cost about as much as wanted."""
    first = total = 0
    for end, cost in enumerate(costs, 1):
        total += cost
        if end == len(costs) or total + costs[end] > wanted:
            yield first, end - first, total
            first, total = end, 0


def _jobs(shapes: Sequence[Shape], lists: Lists | None) -> tuple[list[tuple[int, ...]], int]:
    """Also the largest team that they keep evenly busy."""
    costs = [_group_costs(shape, lists) for shape in shapes]
    work = sum(itertools.chain(*costs))
    wanted = max(work // _MOST_JOBS, _LEAST_JOB_COST)
    jobs, start, longest = [], len(lists.words) if lists else 0, wanted
    for number, shape in enumerate(shapes):
        places = shape.loop.places("column")
        for first, count, cost in _runs(costs[number], wanted):
            # Long jobs start first. The others run in the order of their columns, to share reads.
            column = shape.loop.units[first * shape.together][places[0]] if places else 0
            record = start + first * shape.records.shape[1]
            jobs.append(((-cost * (cost > 4 * wanted), column), (number, record, count, 0)))
            longest = max(longest, cost)
        start += shape.records.size
    return [job for _, job in sorted(jobs)], max(work // (4 * longest), 1)


def loop_kernel(
    plan: Plan, header: str, members: str, signature: str, *, binds: bool | None = None
) -> LoopKernel:
    """A sumcheck tells whether it `binds`, and so also meets its columns in the extension."""
    program, once_bound = plan.form.program, bool(binds)
    lists = None if binds is None else Lists(plan.form, plan.outputs)
    found = loops.find_loops(plan.form, lists.outputs) if lists else plan.loops
    # In one order, programs with the same shapes have the same source.
    found = sorted(found, key=lambda loop: repr(loop.parts))
    shapes = [_grouped(loop, plan, once_bound) for loop in found]
    jobs, even_team = _jobs(shapes, lists)
    parts = [(part, loop.parts) for loop in found for part in loop.parts]
    is_compact = sum(loops.cost_of(*x, once_bound) for x in parts) > _MOST_INLINED_COST
    is_light = not lists and program.field.coefficient_words == 1
    is_light &= not any(x.in_extension and x.degree and x.kind != "output" for x, _ in parts)
    resident = 1024 if is_light else 512
    threads = resident if even_team >= 32 and not lists else 256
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

    def team(words: int) -> int:
        """So that the tiles in progress fit the L2 cache."""
        tile_bytes = 4 * words * len(program.table_of) * (64 if lists else 32)
        return min(_MULTIPROCESSORS * resident // 32 * tile_bytes // _CACHE_BYTES, even_team)

    words = [np.ravel(jobs), lists.words if lists else (), *(x.records.ravel() for x in shapes)]
    layout = len(jobs), threads, team(program.field.coefficient_words), team(program.field.words)
    return LoopKernel(source, np.concatenate([np.array(x, np.uint32) for x in words]), layout)


def rows_kernel(plan: Plan) -> LoopKernel:
    program = plan.form.program
    members = f"""using Result = {"E" if program.result_fields[0].degree > 1 else "F"};
  static constexpr bool kIsWeighted = {int(plan.is_weighted)};"""
    signature = """(
    const __grid_constant__ Fuse p, Loops loops, Divisor length) {
  map_rows<Traced>(p, loops, length);
}"""
    return loop_kernel(plan, "programs/generated_rows", members, signature)
