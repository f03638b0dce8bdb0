"""A sumcheck's CUDA source: one kernel for all of a small one, or else loops for each round."""

from jaxfield.poseidon2 import declaration
from jaxfield.poseidon2.parameters import Parameters
from jaxfield.programs import cuda_source
from jaxfield.programs.cuda_loops import LoopKernel, loop_kernel
from jaxfield.programs.cuda_source import MOST_UNROLLED_COST, cost_of, source_of
from jaxfield.programs.plans import Plan
from jaxfield.programs.program import Program

_MOST_COLUMNS, _MOST_COST = 8, 24


def is_small(program: Program) -> bool:
    return cuda_source.is_small(program, _MOST_COLUMNS, _MOST_COST)


def fits_a_warp(params: Parameters) -> bool:
    rounds = params.initial_constants, params.partial_constants, params.final_constants
    return params.width <= 32 and params.sbox_degree in (3, 7) and all(rounds)


def small_source(program: Program, has_eq: bool, params: Parameters | None) -> str:
    """Without `params`, the kernel makes one round polynomial."""
    points, cost = program.degree + 1, cost_of(program)
    members = f"""using Set = {"Constants" if params else "NoSet"};
  static constexpr int kPoints = {points};
  static constexpr bool kHasEq = {int(has_eq)};
  static constexpr bool kExtensionOutput = {int(program.result_fields[0].degree > 1)};
  static constexpr bool kUnrolls = {int(points * max(cost, 3) <= MOST_UNROLLED_COST)};"""
    kernel = """__launch_bounds__(kBlock, 2)
generated(const __grid_constant__ Sumcheck p, const __grid_constant__ RoundLaunch launch) {
  Prover<Traced>::run(p, launch);
}"""
    struct = declaration.struct("Constants", params._constants) if params else ""
    inline = cost <= MOST_UNROLLED_COST / 2
    return source_of(program, "sumcheck/generated", members, kernel, struct, inline=inline)


def round_kernel(plan: Plan, proves: bool) -> LoopKernel:
    members = f"""static constexpr int kPoints = {plan.form.program.degree + 1};
  static constexpr bool kProves = {int(proves)};"""
    signature = """(
    const __grid_constant__ Sumcheck p, Loops loops, int round, int parts) {
  sum_round<Traced>(p, loops, round, parts);
}"""
    return loop_kernel(plan, "sumcheck/generated_loops", members, signature, binds=proves)
