"""A small program as straight CUDA source. Only numbers and our own names go in."""

from __future__ import annotations

import math
from collections.abc import Iterator

from jaxfield.fields import declaration
from jaxfield.fields.description import FieldDescription
from jaxfield.programs.program import Program

# Costs are in products of a four-word extension. Past these limits, loops are quicker to compile.
_COSTS = {"multiply": 1.0, "invert": 12.0, "column": 0, "scalar": 0, "constant": 0}
_OTHER_COST = 0.2
_MOST_FUSED_COST, MOST_UNROLLED_COST = 80, 16
_MOST_FUSED_COLUMNS, _MOST_INLINED_COLUMNS = 32, 4
_MOST_SCALARS = 512  # they lie in shared memory

# Of the operands a and b, in ffi/kernels/programs/arithmetic.h.
EXPRESSIONS = {
    "add": "{a} + {b}",
    "subtract": "{a} - {b}",
    "less": "flag_of_less({a}, {b})",
    "invert": "inverse({a})",
    "is_zero": "flag_of_zero({a})",
    "bits": "bit_field({a}, {detail})",
}


def prologue(field: FieldDescription, header: str) -> str:
    """It names the field E, and its prime field F."""
    prime, struct = field.base.name, ""
    if not field.is_builtin:
        prime, extensions = "Prime", [field.polynomial] * (field.degree > 1)
        struct = declaration.struct(prime, field.modulus, extensions)
    return f"""#include "kernels/{header}.cuh"
using namespace jf;
{struct}
using E = Element<{prime}, {field.degree}>;
using F = E::Base;
"""


def constants_of(program: Program) -> list[int]:
    """They reach the kernel as scalars, so that a new value needs no new kernel."""
    return [step.a for step in program.steps if step.kind == "constant"]


def cost_of(program: Program) -> float:
    size = max(program.field.words / 4, 1) ** 2
    return size * math.fsum(_COSTS.get(step.kind, _OTHER_COST) for step in program.steps)


def is_small(program: Program, most_columns: int, most_cost: int) -> bool:
    return (
        0 < len(program.table_of) <= most_columns
        and len(program.outputs) <= most_columns
        and not any(table.shift for table in program.tables)
        and len(program.scalars) + len(constants_of(program)) < _MOST_SCALARS
        and cost_of(program) <= most_cost
    )


def fits_one_thread(program: Program) -> bool:
    return is_small(program, _MOST_FUSED_COLUMNS, _MOST_FUSED_COST)


def _inlining(inline: bool) -> str:
    return "__forceinline__" if inline else "__noinline__"


def _expressions(program: Program) -> Iterator[str]:
    """A square takes fewer products, so (x * y) * x becomes one if nothing else reads x * y."""
    steps, uses, constant = program.steps, program.uses, len(program.scalars)

    def product(a: int, b: int) -> str:
        if a == b:
            return f"square(v{a})"
        for x, inner in ((a, b), (b, a)):
            kind, *factors = steps[inner]
            if kind == "multiply" and uses[inner] == 1 and x in factors:
                factors.remove(x)
                return f"square(v{x}) * v{factors[0]}"
        return f"v{a} * v{b}"

    for (kind, a, b), in_extension in zip(steps, program.in_extension, strict=True):
        if kind == "column":
            yield f"column(Index<{a}>())"
        elif kind in ("scalar", "constant"):
            constant += kind == "constant"
            index = a if kind == "scalar" else constant
            yield f"restricted<{'E' if in_extension else 'F'}>(scalars[{index}])"
        elif kind == "multiply":
            yield product(a, b)
        else:
            yield EXPRESSIONS[kind].format(a=f"v{a}", b=f"v{b}", detail=b)


def source_of(
    program: Program,
    header: str,
    members: str,
    kernel: str,
    declarations: str = "",
    *,
    inline: bool,
) -> str:
    body = [f"const auto v{i} = {text};" for i, text in enumerate(_expressions(program))]
    pairs = zip(program.results, program.result_fields, strict=True)
    values = [f"embed<E>(v{x})" if f.degree > 1 else f"v{x}" for steps, f in pairs for x in steps]
    if len(values) == 1:  # a sumcheck's field changes with its columns
        values = [f"v{program.outputs[0]}"]
    body += [f"output({number}, {value});" for number, value in enumerate(values)]
    flags = [program.tables[table].in_extension for table in program.table_of]
    words = sum((program.field if flag else program.field.base).words for flag in flags)
    return f"""#define JF_PER_COLUMN {_inlining(len(flags) <= _MOST_INLINED_COLUMNS)}
{prologue(program.field, header)}{declarations}
struct Traced {{
  using E = ::E;
  static constexpr int kColumns = {len(flags)}, kOutputs = {len(values)}, kColumnWords = {words};
  static constexpr int kScalars = {len(program.scalars) + 1 + len(constants_of(program))};
  static constexpr u64 kExtensionColumns = {sum(flag << c for c, flag in enumerate(flags))};
  {members}
  template <class Column, class Output>
  __device__ {_inlining(inline)} static void evaluate(
      Column column, const E* scalars, Output output) {{
    {"\n    ".join(body)}
  }}
}};
extern "C" __global__ void {kernel}
"""


def fuse_source(program: Program) -> str:
    unrolls = cost_of(program) <= MOST_UNROLLED_COST
    kernel = """__launch_bounds__(kBlock)
generated(const __grid_constant__ Fuse p, Divisor blocks) { fuse<Traced>(p, blocks); }"""
    members = f"static constexpr bool kUnrolls = {int(unrolls)};"
    return source_of(program, "programs/generated_fuse", members, kernel, inline=True)
