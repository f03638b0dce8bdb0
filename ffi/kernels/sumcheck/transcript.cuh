// The end of a sumcheck round on a GPU, for small and wide programs alike.
#pragma once

#include "kernels/poseidon2/warp_state.cuh"
#include "kernels/sumcheck/round.h"

namespace jf {

// Every thread of the block calls this once the parts are written. Each warp adds up some points.
template <class E>
__device__ __forceinline__ void add_partials(const Sumcheck& p, i64 row, int count, int parts,
                                             E* sums) {
  for (int t = threadIdx.x / kWarp; t < count; t += blockDim.x / kWarp) {
    E sum = E::zero();
#pragma unroll 9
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
template <>
struct LaneConstants<NoSet> {};

// A row's transcript in shared memory, so that a round's end waits for few loads. Every thread of
// the block calls read_constants and open, and a barrier follows.
template <class E, class Set>
struct Transcript {
  using F = typename E::Base;
  static constexpr bool kProves = Set::kWidth > 0;

  E challenge;  // of the round before

  // This may run before the kernel that came earlier has ended.
  __device__ __forceinline__ void read_constants() {
    if constexpr (kProves) constants_.read();
  }

  __device__ __forceinline__ void open(const Sumcheck& p, i64 row, int round) {
    for (int i = threadIdx.x; i < p.points * p.points; i += blockDim.x)
      interpolation_[i] = p.interpolation.get<F>(i);
    if (threadIdx.x < p.eq_point.length)
      eq_point_[threadIdx.x] = p.eq_point.get<E>(p.eq_point.start(row) + threadIdx.x);
    if (threadIdx.x == 0) {
      eq_scale_ = round > 0 && p.has_eq() ? p.eq_scale.get<E>(row) : E::one();
      if (round > 0) challenge = p.challenge<E>(row, round - 1);
    }
    if constexpr (kProves) {
      if (threadIdx.x / kWarp != 1) return;
      Challenger<Set, WarpState<Set>> challenger;
      challenger.load(round == 0 ? p.before : p.after, row);
      keep(challenger);
    }
  }

  // The first warp calls this with the round's sums in shared memory.
  __device__ __forceinline__ void finish_round(const Sumcheck& p, i64 row, int round,
                                               const E* sums) {
    const E z = eq_point_[p.pair_bits(round)];
    if (const int k = threadIdx.x; k < p.coefficients()) {
      polynomial_[k] = p.coefficient(k, sums, interpolation_, z, eq_scale_);
      p.polynomials.set(row * p.polynomials.length + round * p.coefficients() + k, polynomial_[k]);
    }
    __syncwarp();
    if constexpr (kProves) {
      Challenger<Set, WarpState<Set>> challenger{
          {lanes_[threadIdx.x], &constants_}, pending_, available_};
      p.draw_challenge(challenger, polynomial_, challenge);
      __syncwarp();
      keep(challenger);
      challenger.store(p.after, row);
      if (threadIdx.x == 0) eq_scale_ = p.record_challenge(row, round, challenge, z, eq_scale_);
    }
  }

  // The first warp calls this for the first two rounds. grid[u * points + t] has the last variable
  // at t, and the one before it at u.
  __device__ __forceinline__ void sums_from_grid(const Sumcheck& p, int round, const E* grid,
                                                 E* sums) const {
    if (const int k = threadIdx.x; k < p.points && round == 0) {
      const E zero = grid[k], one = grid[p.points + k];
      sums[k] = p.variables == 1 ? zero
                : p.has_eq()     ? zero + (one - zero) * eq_point_[p.variables - 2]
                                 : zero + one;
    } else if (k < p.points) {
      E value = E::zero();
      for (int j = p.points - 1; j >= 0; --j)
        value = value * challenge + p.interpolated(j, grid + k * p.points, interpolation_);
      sums[k] = value;
    }
    __syncwarp();
  }

 private:
  template <class AnyChallenger>
  __device__ __forceinline__ void keep(const AnyChallenger& challenger) {
    lanes_[threadIdx.x % kWarp] = challenger.state.lane;
    if (threadIdx.x % kWarp == 0) pending_ = challenger.pending, available_ = challenger.available;
  }

  LaneConstants<Set> constants_;
  F interpolation_[kMaxPoints * kMaxPoints], lanes_[kWarp];
  E eq_point_[kMaxVariables], eq_scale_, polynomial_[kMaxPoints + 1];
  int pending_, available_;
};

// What the host tells a generated sumcheck kernel, besides the Sumcheck itself.
struct RoundLaunch {
  int first_round, last_round;  // the block that finishes the first round does the others alone
  int parts;                    // blocks for each row
  u32* arrivals;                // [rows, rounds], cleared
};

// With few points, one pass sums over a grid of values of the last two variables, which gives the
// first two rounds.
JF_INLINE constexpr bool first_pass_is_double(bool proves, int points) {
  return proves && (points == 2 || points == 3);
}

// The given columns are read again for the third round and bound twice there, which moves fewer
// bytes than writing them out in the extension after one binding.
constexpr int kFirstWrittenBinding = 2;

}  // namespace jf
