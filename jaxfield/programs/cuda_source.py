"""A program as CUDA source. Only numbers and our own names go in."""

from __future__ import annotations

import math
from collections.abc import Iterator

from jaxfield.fields import declaration
from jaxfield.programs.program import Program

# Costs are in products of a four-word extension. NVRTC's time grows faster than a function's size,
# and past these limits it would take more than about three seconds.
_COSTS = {"multiply": 1.0, "add": 0.2, "subtract": 0.2, "invert": 12.0}
_MOST_FUSED_COST, MOST_UNROLLED_COST = 80, 16
_MOST_FUSED_COLUMNS, _MOST_INLINED_COLUMNS = 32, 4
_MOST_SCALARS = 512  # they lie in shared memory

_EXPRESSIONS = {
    "column": "column(Index<{a}>())",
    "base": "base[{a}]",
    "extension": "extension[{a}]",
    "add": "v{a} + v{b}",
    "subtract": "v{a} - v{b}",
    "invert": "inverse(v{a})",
}


def cost_of(program: Program) -> float:
    size = max(program.field.words / 4, 1) ** 2
    return size * math.fsum(_COSTS.get(step.kind, 0) for step in program.steps)


def is_small(program: Program, most_columns: int, most_cost: int) -> bool:
    return (
        0 < len(program.extension_columns) <= most_columns
        and len(program.outputs) <= most_columns
        and program.base_scalars + program.extension_scalars <= _MOST_SCALARS
        and cost_of(program) <= most_cost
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


def source_of(
    program: Program, header: str, members: str, kernel: str, *declarations: str, inline: bool
) -> str:
    body = [f"const auto v{i} = {text};" for i, text in enumerate(_expressions(program))]
    body += [f"output({number}, v{step});" for number, step in enumerate(program.outputs)]
    statements, columns = "\n    ".join(body), len(program.extension_columns)
    field, prime = program.field, program.field.base.name
    if not field.is_builtin:
        prime, extensions = "Prime", [field.polynomial] * (field.degree > 1)
        declarations += (declaration.struct(prime, field.modulus, extensions),)
    extension_columns = sum(flag << c for c, flag in enumerate(program.extension_columns))
    return f"""#define JF_PER_COLUMN {_inlining(columns <= _MOST_INLINED_COLUMNS)}
#include "kernels/{header}.cuh"
using namespace jf;
{"".join(declarations)}
struct Traced {{
  using E = Element<{prime}, {program.field.degree}>;
  static constexpr int kColumns = {columns}, kOutputs = {len(program.outputs)};
  static constexpr int kBaseScalars = {program.base_scalars};
  static constexpr int kExtensionScalars = {program.extension_scalars};
  static constexpr int kColumnWords = {sum(x.words for x in program.column_fields)};
  static constexpr u64 kExtensionColumns = {extension_columns};
  {members}
  template <class Column, class Output>
  __device__ {_inlining(inline)} static void evaluate(
      Column column, const E::Base* base, const E* extension, Output output) {{
    {statements}
  }}
}};
extern "C" __global__ void {kernel}
"""


def fuse_source(program: Program) -> str | None:
    """None for a program that is better interpreted."""
    if not is_small(program, _MOST_FUSED_COLUMNS, _MOST_FUSED_COST):
        return None
    unrolls = cost_of(program) <= MOST_UNROLLED_COST
    kernel = """__launch_bounds__(kBlock)
generated(const __grid_constant__ Fuse p, Divisor blocks) { fuse<Traced>(p, blocks); }"""
    members = f"static constexpr bool kUnrolls = {int(unrolls)};"
    return source_of(program, "programs/generated_fuse", members, kernel, inline=True)
