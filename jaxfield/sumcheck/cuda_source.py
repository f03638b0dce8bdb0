"""A small program's sumcheck as CUDA source over ffi/kernels/sumcheck/generated.cuh."""

from jaxfield.poseidon2 import declaration
from jaxfield.poseidon2.parameters import Parameters
from jaxfield.programs.cuda_source import MOST_UNROLLED_COST, cost_of, is_small, source_of
from jaxfield.programs.program import Program

_MOST_COLUMNS, _MOST_COST = 8, 24


def _fits_a_warp(params: Parameters) -> bool:
    rounds = params.initial_constants, params.partial_constants, params.final_constants
    return params.width <= 32 and params.sbox_degree in (3, 7) and all(rounds)


def sumcheck_source(program: Program, has_eq: bool, params: Parameters | None) -> str | None:
    """Without `params`, the kernel makes one round polynomial."""
    if not is_small(program, _MOST_COLUMNS, _MOST_COST) or (params and not _fits_a_warp(params)):
        return None
    points, cost = program.degree + 1, cost_of(program)
    members = f"""using Set = {"Constants" if params else "NoSet"};
  static constexpr int kPoints = {points};
  static constexpr bool kHasEq = {int(has_eq)};
  static constexpr bool kExtensionOutput = {program.output_fields[0].degree} > 1;
  static constexpr bool kUnrolls = {int(points * max(cost, 3) <= MOST_UNROLLED_COST)};"""
    kernel = """__launch_bounds__(kBlock, 2)
generated(const __grid_constant__ Sumcheck p, const __grid_constant__ RoundLaunch launch) {
  Prover<Traced>::run(p, launch);
}"""
    structs = [declaration.struct("Constants", params._constants)] if params else []
    return source_of(
        program,
        "sumcheck/generated",
        members,
        kernel,
        *structs,
        inline=cost <= MOST_UNROLLED_COST / 2,
    )
