"""A plan's loops as a CUDA kernel, and the table of jobs that its warps share out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxfield.programs import loops, regular
from jaxfield.programs.cuda_shapes import Shape
from jaxfield.programs.cuda_source import prologue
from jaxfield.programs.lists import Lists
from jaxfield.programs.loops import Loop
from jaxfield.programs.plans import Plan

_MOST_INLINED_COST = 12_000  # past it, products in the extension are calls
_MOST_UNROLLED_COST = 4000  # past it, a sumcheck has one copy of its code for all points
_ROW_GROUP_COST, _PAIR_GROUP_COST, _LARGEST_GROUP = 200, 110, 8
_MULTIPROCESSORS, _CACHE_BYTES = 128, 48 << 20
_BLOCK = 256


class LoopKernel(NamedTuple):
    source: str
    table: np.ndarray  # the jobs, the lists and the records
    layout: tuple[int, ...]  # as `LoopLayout` in ffi/kernels/programs/launch.cuh


def _grouped(loop: Loop, plan: Plan, lists: Lists | None, once_bound: bool) -> Shape:
    """Short units run a few at a time. The last is repeated, with no weight, to fill its group."""
    units = loop.units
    together = max(
        min(
            (_PAIR_GROUP_COST if lists else _ROW_GROUP_COST) // loop.cost,
            _LARGEST_GROUP,
            len(units) // 8,
        ),
        1,
    )
    if lists and (places := loop.places("linear", "quadratic")):
        units, together = sorted(units, key=lambda x: -sum(lists.costs[x[k]] for k in places)), 1
    last = [*units[-1]]
    for place in loop.places("output", "scalar") if plan.is_weighted else ():
        last[place] = plan.zero
    filled = Loop(loop.parts, units + [last] * (-len(units) % together))
    return Shape(filled, plan.form.program, once_bound, together)


def _even_team(shapes: Sequence[Shape], lists: Lists | None) -> int:
    """The largest that the work keeps evenly busy."""
    costs = []
    for shape in shapes:
        loop, places = shape.loop, shape.loop.places("linear", "quadratic")
        listed = (sum(lists.costs[unit[x]] for x in places) if lists else 0 for unit in loop.units)
        costs += [loop.cost * shape.together + x for x in listed][:: shape.together]
    return max(sum(costs) // (4 * max(costs)), 1)


def _jobs(shapes: Sequence[Shape], start: int) -> list[tuple[int, int, int, int]]:
    """As `Loops::Job`, with the long units first."""
    jobs, before = [], 0
    for number, shape in enumerate(shapes):
        jobs.append((number, start, len(shape.records), before))
        start, before = start + shape.records.size, before + len(shape.records)
    return jobs


def _sumcheck_loops(plan: Plan) -> tuple[list[Loop], Lists]:
    own, others = regular.split(plan.form, plan.outputs)
    lists = Lists(plan.form, others)
    return loops.find_loops(plan.form, own + lists.outputs), lists


def _resident_threads(plan: Plan, shapes: Sequence[Shape], is_sumcheck: bool) -> int:
    """Of a multiprocessor. Wide values need more registers, and long code that only stores runs
    better with fewer warps to fetch it.
    """
    parts = (x for shape in shapes for x in shape.loop.parts if x.kind != "output")
    is_wide = any(x.in_extension and x.degree for x in parts)
    is_wide |= is_sumcheck or plan.form.program.field.coefficient_words > 1
    is_long = not plan.is_weighted and any(len(shape.pieces) > 1 for shape in shapes)
    return 512 if is_wide or is_long else 1024


def loop_kernel(
    plan: Plan, header: str, members: str, signature: str, *, binds: bool | None = None
) -> LoopKernel:
    """A sumcheck tells whether it `binds`, and so also meets its columns in the extension."""
    program, once_bound = plan.form.program, bool(binds)
    found, lists = (plan.loops, None) if binds is None else _sumcheck_loops(plan)
    shapes = [_grouped(x, plan, lists, once_bound) for x in sorted(found, key=lambda x: -x.cost)]
    listed = lists.words if lists else []
    even_team, resident = _even_team(shapes, lists), _resident_threads(plan, shapes, bool(lists))
    threads = resident if even_team >= 32 and not lists else _BLOCK
    code = sum(loops.cost_of(x, loop.parts, once_bound) for loop in found for x in loop.parts)
    is_short = code <= _MOST_UNROLLED_COST and all(len(shape.pieces) == 1 for shape in shapes)
    uses_infinity = int(is_short and 2 <= program.degree <= 4)
    cases = "".join(f"\n      case {k}: return run(Shape{k}());" for k in range(len(shapes)))
    source = f"""#define JF_THREADS {threads}
#define JF_PRODUCT {"__noinline__" if code > _MOST_INLINED_COST else "__forceinline__"}
{prologue(program.field, header)}
{"\n".join(shape.struct(f"Shape{k}") for k, shape in enumerate(shapes))}
struct Traced {{
  using E = ::E;
  static constexpr bool kHasLists = {int(bool(listed))}, kUsesInfinity = {uses_infinity};
  static constexpr bool kHasOneTable = {int(len(program.tables) == 1)};
  {members}
  template <class Run>
  __device__ __forceinline__ static void with_shape(u32 shape, Run run) {{
    switch (shape) {{{cases}
    }}
  }}
}};
extern "C" __global__ void __launch_bounds__({threads}, {resident // threads}) generated{signature}
"""
    warps = _MULTIPROCESSORS * resident // 32

    def team(words: int) -> int:
        """So that the tiles in progress fit the L2 cache. Lists read theirs from the L1 cache."""
        tile_bytes = 4 * words * len(program.table_of) * (64 if lists else 32)
        return min(max(warps * tile_bytes // _CACHE_BYTES, _BLOCK // 32 * bool(listed)), even_team)

    parts = [np.ravel(_jobs(shapes, len(listed))), listed, *(x.records.ravel() for x in shapes)]
    table = np.concatenate([np.array(part, np.uint32) for part in parts])
    teams = team(program.field.coefficient_words), team(program.field.words)
    groups = sum(len(shape.records) for shape in shapes)
    layout = len(shapes), groups, threads, *teams, uses_infinity, table.size, warps
    return LoopKernel(source, table, layout)


def rows_kernel(plan: Plan) -> LoopKernel:
    program = plan.form.program
    members = f"""using Result = {"E" if program.result_fields[0].degree > 1 else "F"};
  static constexpr bool kIsWeighted = {int(plan.is_weighted)};"""
    signature = """(
    const __grid_constant__ Fuse p, Loops loops, Divisor length) {
  map_rows<Traced>(p, loops, length);
}"""
    return loop_kernel(plan, "programs/generated_rows", members, signature)
