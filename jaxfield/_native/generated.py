"""A program as CUDA source over ffi/cuda/generated.cuh. Only numbers and our own names go in."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from jaxfield.reference.programs import Program

if TYPE_CHECKING:
    from jaxfield._poseidon2_parameters import Parameters

# Costs are in products of the extension. NVRTC's time grows faster than a function's size, and past
# these limits it would take more than about three seconds.
_COSTS = {"multiply": 1.0, "add": 0.2, "subtract": 0.2, "invert": 12.0}
_MOST_FUSED_COST, _MOST_SUMCHECK_COST, _MOST_UNROLLED_COST = 80, 24, 16
_MOST_FUSED_COLUMNS, _MOST_SUMCHECK_COLUMNS, _MOST_INLINED_COLUMNS = 32, 8, 4
_MOST_PARAMETERS = 512  # they lie in shared memory

_EXPRESSIONS = {
    "column": "column(Index<{a}>())",
    "narrow": "narrow[{a}]",
    "wide": "wide[{a}]",
    "add": "v{a} + v{b}",
    "subtract": "v{a} - v{b}",
    "invert": "inverse(v{a})",
}


def _cost(program: Program) -> float:
    return math.fsum(_COSTS.get(step.kind, 0) for step in program.steps)


def _is_small(program: Program, most_columns: int, most_cost: int) -> bool:
    return (
        0 < len(program.wide_columns) <= most_columns
        and len(program.outputs) <= most_columns
        and program.narrow_parameters + program.wide_parameters <= _MOST_PARAMETERS
        and _cost(program) <= most_cost
    )


def _inlining(inline: bool) -> str:
    return "__forceinline__" if inline else "__noinline__"


def _expressions(program: Program) -> Iterator[str]:
    """A square takes fewer products, so (x * y) * x becomes one if nothing else reads x * y."""
    steps, uses = program.steps, program.uses

    def product(a: int, b: int) -> str:
        if a == b:
            return f"square(v{a})"
        for x, inner in ((a, b), (b, a)):
            kind, *factors = steps[inner]
            if kind == "multiply" and uses[inner] == 1 and x in factors:
                factors.remove(x)
                return f"square(v{x}) * v{factors[0]}"
        return f"v{a} * v{b}"

    for kind, a, b in steps:
        yield product(a, b) if kind == "multiply" else _EXPRESSIONS[kind].format(a=a, b=b)


def _source(program: Program, header: str, members: str, kernel: str, *, inline: bool) -> str:
    body = [f"const auto v{i} = {text};" for i, text in enumerate(_expressions(program))]
    body += [f"output({number}, v{step});" for number, step in enumerate(program.outputs)]
    statements, columns = "\n    ".join(body), len(program.wide_columns)
    return f"""#define JF_PER_COLUMN {_inlining(columns <= _MOST_INLINED_COLUMNS)}
#include "cuda/generated_{header}.cuh"
using namespace jf;
struct Traced {{
  using E = Element<{program.field.base.name}, {program.field.degree}>;
  static constexpr int kColumns = {columns}, kOutputs = {len(program.outputs)};
  static constexpr int kNarrow = {program.narrow_parameters};
  static constexpr int kWide = {program.wide_parameters};
  static constexpr int kColumnWords = {sum(x.words for x in program.column_fields)};
  static constexpr u64 kWideColumns = {sum(w << c for c, w in enumerate(program.wide_columns))};
  {members}
  template <class Column, class Output>
  __device__ {_inlining(inline)} static void evaluate(
      Column column, const E::Base* narrow, const E* wide, Output output) {{
    {statements}
  }}
}};
extern "C" __global__ void {kernel}
"""


def fuse_source(program: Program) -> str | None:
    """None for a program that is better interpreted."""
    if not _is_small(program, _MOST_FUSED_COLUMNS, _MOST_FUSED_COST):
        return None
    unrolls = _cost(program) <= _MOST_UNROLLED_COST
    kernel = """__launch_bounds__(kBlock)
generated(const __grid_constant__ Fuse p, Divisor blocks) { fuse<Traced>(p, blocks); }"""
    members = f"static constexpr bool kUnrolls = {int(unrolls)};"
    return _source(program, "fuse", members, kernel, inline=True)


def sumcheck_source(program: Program, has_eq: bool, params: Parameters | None) -> str | None:
    """Without `params`, the kernel makes one round polynomial."""
    if not _is_small(program, _MOST_SUMCHECK_COLUMNS, _MOST_SUMCHECK_COST):
        return None
    points, cost = program.degree + 1, _cost(program)
    members = f"""using Set = {params.name if params else "NoSet"};
  static constexpr int kPoints = {points};
  static constexpr bool kHasEq = {int(has_eq)}, kWideOutput = {program.output_fields[0].degree} > 1;
  static constexpr bool kUnrolls = {int(points * max(cost, 3) <= _MOST_UNROLLED_COST)};"""
    kernel = """__launch_bounds__(kBlock, 2)
generated(const __grid_constant__ Sumcheck p, const __grid_constant__ RoundLaunch launch) {
  Prover<Traced>::run(p, launch);
}"""
    return _source(program, "prover", members, kernel, inline=cost <= _MOST_UNROLLED_COST / 2)
