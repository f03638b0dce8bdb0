// The duplex sponge of a Fiat-Shamir transcript. jaxfield/challenger/reference.py defines it.
#pragma once

#include "field/planes.h"
#include "kernels/poseidon2/permutation.h"

namespace jf {

// A batch of challengers in memory.
struct ChallengerRows {
  Rows state, counters;  // the counters are the pending inputs and the unread outputs
};

// A whole state in one thread. kernels/poseidon2/warp_state.cuh has one that is spread over a warp.
template <class Set, class Word = u32>
struct PrivateState {
  using F = typename Poseidon2<Set, Word>::F;
  F lanes[Set::kWidth];

  // Calls visit(i, lane i) for the lanes that this thread holds.
  template <class Visit>
  JF_INLINE void for_each_lane(Visit visit) {
    JF_UNROLL
    for (int i = 0; i < Set::kWidth; ++i) visit(i, lanes[i]);
  }
  JF_KERNEL_INLINE void permute() { Poseidon2<Set, Word>::permute(lanes); }
};

template <class Set, class State = PrivateState<Set>>
struct Challenger {
  using F = typename State::F;
  static constexpr int kWidth = Set::kWidth, kRate = kWidth / 2;

  // Inputs go straight into the state, as observing drops the outputs that they overwrite.
  State state;
  int pending, available;

  JF_KERNEL_INLINE void load(const ChallengerRows& from, i64 row) {
    const i64 start = from.state.start(row);
    state.for_each_lane([&](int i, F& lane) { lane = from.state.get<F>(start + i); });
    const u32* counters = from.counters.plane[0] + from.counters.start(row);
    pending = minimum(counters[0], kRate - 1), available = minimum(counters[1], kRate);
  }

  JF_KERNEL_INLINE void store(const ChallengerRows& to, i64 row) {
    state.for_each_lane([&](int i, const F& lane) {
      to.state.set(row * kWidth + i, lane);
      if (i < 2) to.counters.plane[0][2 * row + i] = i == 0 ? pending : available;
    });
  }

  JF_KERNEL_INLINE void duplex() {
    if constexpr (Set::kAbsorbsLength) {
      state.for_each_lane([&](int i, F& lane) {
        if (pending > 0 && i >= pending && i < kRate) lane = F::zero();
        if (i == kRate) lane = lane + F::integer(pending);
      });
    }
    state.permute();
    pending = 0, available = kRate;
  }

  // Observes input(0), ..., input(inputs - 1), and then calls output(i, sample) `outputs` times.
  // One loop does both, so that the permutation is compiled once.
  template <class Input, class Output>
  JF_KERNEL_INLINE void exchange(i64 inputs, Input input, i64 outputs, Output output) {
    for (i64 observed = 0, sampled = 0;;) {
      if (observed < inputs) {
        const int count = lesser(inputs - observed, kRate - pending);
        state.for_each_lane([&](int i, F& lane) {
          if (i >= pending && i < pending + count) lane = input(observed + i - pending);
        });
        observed += count, pending += count, available = 0;
      } else if (pending == 0) {
        const int count = lesser(outputs - sampled, available);
        state.for_each_lane([&](int i, const F& lane) {
          if (i < available && i >= available - count) output(sampled + available - 1 - i, lane);
        });
        sampled += count, available -= count;
      }
      if (pending < kRate && sampled == outputs) return;
      duplex();
    }
  }

  // A mask of the SIMD lanes whose witness, once observed, makes the low `bits` of the next sample
  // zero. Observing and sampling once always take one permutation.
  JF_KERNEL_INLINE auto accepts(const F& witness, int bits) const {
    using Word = typename F::Word;
    Challenger after = *this;
    after.state.for_each_lane([&](int i, F& lane) { lane = i == pending ? witness : lane; });
    ++after.pending;
    after.duplex();
    const Word sample = F::Prime::word(F::Prime::canonical(after.state.lanes[kRate - 1].c[0]), 0);
    return mask_equal(sample & Word(u32((u64(1) << bits) - 1)), Word(0u));
  }
};

}  // namespace jf
