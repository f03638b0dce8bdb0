// The end of a sumcheck round on a GPU, for generated kernels and the interpreter alike.
#pragma once

#include "cuda/poseidon2.cuh"
#include "field/sumcheck.h"

namespace jf {

// Every thread of the block calls this once the parts are written. Each warp adds up some points.
template <class E>
__device__ __forceinline__ void add_partials(const Sumcheck& p, i64 row, int parts, E* sums) {
  for (int t = threadIdx.x / kWarp; t < p.points; t += blockDim.x / kWarp) {
    E sum = E::zero();
#pragma unroll 4
    for (int part = threadIdx.x % kWarp; part < parts; part += kWarp) {
      const i64 at = row * p.partials.length + t * parts + part;
      sum = sum + E::from_words([&](int w) { return __ldcg(p.partials.plane[w] + at); });
    }
    sum = team_sum(sum, kWarp);
    if (threadIdx.x % kWarp == 0) sums[t] = sum;
  }
  __syncthreads();
}

// Stands for the Poseidon2 set where there is no transcript.
struct NoSet {
  static constexpr int kWidth = 0;
};

// The first warp calls this with the round's sums in shared memory.
template <class E, class Set>
__device__ __noinline__ void finish_round(const Sumcheck& p, i64 row, int round, const E* sums) {
  __shared__ E polynomial[kMaxPoints + 1], challenge;
  const auto make_polynomial = [&] {
    if (const int k = threadIdx.x; k < p.coefficients()) {
      polynomial[k] = p.coefficient(row, round, sums, k);
      p.polynomials.set(row * p.polynomials.length + round * p.coefficients() + k, polynomial[k]);
    }
    __syncwarp();
  };
  if constexpr (Set::kWidth == 0) {
    make_polynomial();
  } else {
    Challenger<Set, WarpState<Set>> challenger;
    challenger.load(round == 0 ? p.before : p.after, row);
    make_polynomial();
    p.converse(challenger, polynomial, challenge);
    __syncwarp();
    challenger.store(p.after, row);
    if (threadIdx.x == 0) p.record_challenge(row, round, challenge);
  }
}

// What the host tells a generated sumcheck kernel, besides the Sumcheck itself.
struct RoundLaunch {
  int first_round, last_round;  // the block that finishes the first round does the others alone
  int parts;                    // blocks for each row
  u32* arrivals;                // [rows, rounds], cleared
};

// The given columns are read in three rounds and bound twice in the third, which moves fewer bytes
// than writing them out in the extension after one binding.
constexpr int kFirstWrittenBinding = 2;

}  // namespace jf
