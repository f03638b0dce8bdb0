// A Poseidon2 state with one lane in each thread. It does several times the work of a state in one
// thread, in a third of the time.
#pragma once

#include "field/planes.h"
#include "kernels/poseidon2/permutation.h"
#include "runtime/threads.cuh"

namespace jf {

// The constants that differ from lane to lane, for shared memory: threads that read different words
// of constant memory take turns.
template <class Set>
struct LaneConstants {
  typename Poseidon2<Set>::F full[Set::kFullRounds][Set::kWidth], diagonal[Set::kWidth];

  // All threads of the block call this, and a barrier follows.
  __device__ __forceinline__ void read() {
    for (int i = threadIdx.x; i < Set::kFullRounds * Set::kWidth; i += blockDim.x) {
      full[i / Set::kWidth][i % Set::kWidth] = {
          kRoundConstants<Set>.full[i / Set::kWidth][i % Set::kWidth]};
    }
    if (threadIdx.x < Set::kWidth)
      diagonal[threadIdx.x] = {kRoundConstants<Set>.scaled_diagonal[threadIdx.x]};
  }
};

// The threads that hold a state: its width, rounded up to a power of two.
template <class Set>
constexpr int kStateThreads = 1 << ceil_log2(Set::kWidth);

// Each kStateThreads neighbouring threads hold one state, and the whole warp permutes together.
// If the state is `Alone`, they all hold the same one.
template <class Set, bool Alone = true>
struct WarpState {
  using Hash = Poseidon2<Set>;
  using F = typename Hash::F;
  static constexpr int kWidth = Set::kWidth, kThreads = kStateThreads<Set>;
  static_assert(kThreads <= kWarp);

  F lane;
  const LaneConstants<Set>* constants;

  template <class Visit>
  __device__ __forceinline__ void for_each_lane(Visit visit) {
    if (has_lane()) visit(index(), lane);
  }

  __device__ __forceinline__ void permute() {
    JF_NO_UNROLL
    for (int round = 0;; ++round) {
      const F constant = constants->full[round % Set::kFullRounds][index() % kWidth];
      mix_external();
      if (round == Set::kFullRounds) return;
      if (round == Set::kInitialRounds) partial_rounds();
      lane = Hash::sbox(lane + constant);
    }
  }

 private:
  __device__ static int index() { return threadIdx.x % kThreads; }
  __device__ static bool has_lane() { return kWidth == kThreads || index() < kWidth; }

  // From the lane `steps` further round its group of four.
  __device__ static F from_group(const F& x, int steps) {
    return shuffle(x, (threadIdx.x & ~3) | ((threadIdx.x + steps) & 3));
  }

  // The sum over the lanes at this one's place in every group.
  __device__ static F across_groups(F x) {
    if (!has_lane()) x = F::zero();
    if constexpr (kThreads == 32) x = x + shuffle(x, threadIdx.x ^ 16);
    if constexpr (kThreads == 4) return x;
    const F pair = x + shuffle(x, threadIdx.x ^ 4);
    if constexpr (kThreads == 8) return pair;
    return pair + (shuffle(x, threadIdx.x ^ 8) + shuffle(x, threadIdx.x ^ 12));
  }

  __device__ __forceinline__ void mix_external() {
    const F next = from_group(lane, 1), both = lane + next;
    const F mixed = (both + both) + (next + (from_group(lane, 2) + from_group(lane, 3)));
    lane = mixed + across_groups(mixed);
  }

  // Every thread follows lane 0 itself, so that the S-box overlaps the sum of the other lanes.
  __device__ __forceinline__ void partial_rounds() {
    F first = shuffle(lane, threadIdx.x - index());
    const F diagonal = constants->diagonal[index() % kWidth];
    const F first_diagonal = {kRoundConstants<Set>.scaled_diagonal[0]};
#pragma unroll 2
    for (int round = 0; round < Set::kPartialRounds; ++round) {
#if __CUDA_ARCH__ >= 800
      // With the scale 2^-32, one reduction ends the layer, and the warp adds in one instruction.
      if constexpr (kDefersScale<Set> && Alone) {
        const u32 own = threadIdx.x % kWarp - 1 < kWidth - 1 ? lane.c[0] : 0;
        const u64 others =
            (u64(__reduce_add_sync(~0u, own >> 16)) << 16) + __reduce_add_sync(~0u, own & 0xffff);
        const u32 cube = Hash::sbox(first + F{kRoundConstants<Set>.partial[round]}).c[0];
        first = {Set::Prime::reduce(multiply_add(cube, first_diagonal.c[0] + 1, others))};
        lane = {Set::Prime::reduce(multiply_add(lane.c[0], diagonal.c[0], others + cube))};
        continue;
      }
#endif
      const F own = index() == 0 ? F::zero() : Hash::template times<Set::kScale>(lane);
      const F others =
          across_groups((own + from_group(own, 1)) + (from_group(own, 2) + from_group(own, 3)));
      first = Hash::sbox(first + F{kRoundConstants<Set>.partial[round]});
      const F sum = others + Hash::template times<Set::kScale>(first);
      first = sum + first * first_diagonal;
      lane = sum + lane * diagonal;
    }
    if (index() == 0) lane = first;
  }
};

}  // namespace jf
