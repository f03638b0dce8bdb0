#include "kernels/challenger/work.h"
#include "kernels/poseidon2/warp_state.cuh"
#include "runtime/launch.cuh"

namespace jf {
namespace {

constexpr int kThreads = 128;

template <class Set>
__global__ void __launch_bounds__(kThreads) exchange(const __grid_constant__ Exchange p) {
  __shared__ LaneConstants<Set> constants;
  constants.read();
  __syncthreads();
  const Challenger<Set, WarpState<Set>> challenger{{.constants = &constants}};
  if (thread_index() / kWarp < p.rows) p.compute(challenger, thread_index() / kWarp);
}

// The threads of a row try its candidates in rising order, until all are past the best so far.
template <class Set>
__global__ void __launch_bounds__(kThreads) grind(const __grid_constant__ Grind p, Divisor team) {
  const auto [row, first] = team.split(thread_index());
  if (row >= p.rows) return;
  Challenger<Set> challenger;
  challenger.load(p.challengers, row);
  const volatile u64* best = p.witnesses + row;
  for (u64 witness = first; witness < Set::Prime::kModulus && witness < *best;
       witness += team.value) {
    if (challenger.accepts(Challenger<Set>::F::integer(witness), p.bits)) {
      atomicMin(p.witnesses + row, witness);
    }
  }
}

}  // namespace

void run(Device& device, const Exchange& p) {
  with_set(p.set, [&](auto set) {
    launch(device, exchange<decltype(set)>, grid_of(p.rows * kWarp, kThreads), p);
  });
}

void run(Device& device, const Grind& p) {
  if (device.planning()) return;
  // All blocks must be resident at once, or the first would search on far past the answer.
  const i64 resident = device_attribute(cudaDevAttrMultiProcessorCount) * 4 * kThreads;
  const i64 team = greater(lesser(resident / p.rows, i64(4) << p.bits), kWarp);
  fill(device, reinterpret_cast<u32*>(p.witnesses), 2 * p.rows, ~0u);
  with_set(p.set, [&](auto set) {
    launch(device, grind<decltype(set)>, grid_of(p.rows * team, kThreads), p, Divisor(team));
  });
}

}  // namespace jf
