// The duplex sponge of a Fiat-Shamir transcript. jaxfield/reference/challenger.py defines it.
#pragma once

#include "field/planes.h"
#include "field/poseidon2.h"

namespace jf {

// A batch of challengers in memory.
struct ChallengerRows {
  Rows state, counters;  // the counters are the pending inputs and the unread outputs
};

template <class Set>
struct Challenger {
  using Hash = Poseidon2<Set>;
  using F = typename Hash::F;
  static constexpr int kWidth = Hash::kWidth, kRate = Hash::kRate;

  // Inputs go straight into the state, as observing drops the outputs that they overwrite.
  F state[kWidth];
  int pending, available;

  JF_INLINE static Challenger load(const ChallengerRows& from, i64 row) {
    Challenger c;
    JF_UNROLL
    for (int i = 0; i < kWidth; ++i) c.state[i] = from.state.get<F>(from.state.start(row) + i);
    const u32* counters = from.counters.plane[0] + from.counters.start(row);
    c.pending = minimum(counters[0], kRate - 1), c.available = minimum(counters[1], kRate);
    return c;
  }

  JF_INLINE void store(const ChallengerRows& to, i64 row) const {
    JF_UNROLL
    for (int i = 0; i < kWidth; ++i) to.state.set(row * kWidth + i, state[i]);
    to.counters.plane[0][2 * row] = pending, to.counters.plane[0][2 * row + 1] = available;
  }

  // Completes a state that has `inputs` new lanes, ahead of its permutation.
  template <class Lane>
  JF_INLINE static void pad(Lane (&lanes)[kWidth], int inputs) {
    if constexpr (Set::kAbsorbsLength) {
      if (inputs == 0) return;
      JF_UNROLL
      for (int i = 1; i < kRate; ++i) lanes[i] = i < inputs ? lanes[i] : Lane::zero();
      lanes[kRate] = lanes[kRate] + Lane::integer(inputs);
    }
  }

  // Observes input(0), ..., input(inputs - 1), and then calls output(i, sample) `outputs` times.
  // One loop does both, so that the permutation is compiled once.
  template <class Input, class Output>
  JF_KERNEL_INLINE void exchange(i64 inputs, Input input, i64 outputs, Output output) {
    for (i64 observed = 0, sampled = 0;;) {
      if (observed < inputs) {
        const int count = lesser(inputs - observed, kRate - pending);
        JF_UNROLL
        for (int i = 0; i < kRate; ++i) {
          if (i >= pending && i < pending + count) state[i] = input(observed + i - pending);
        }
        observed += count, pending += count, available = 0;
      } else if (pending == 0) {
        const int count = lesser(outputs - sampled, available);
        JF_UNROLL
        for (int i = 0; i < kRate; ++i) {
          if (i < available && i >= available - count)
            output(sampled + available - 1 - i, state[i]);
        }
        sampled += count, available -= count;
      }
      if (pending < kRate && sampled == outputs) return;
      pad(state, pending);
      Hash::permute(state);
      pending = 0, available = kRate;
    }
  }

  // A mask of the lanes whose witness, once observed, makes the low `bits` of the next sample zero.
  template <class Lane>
  JF_KERNEL_INLINE auto accepts(const Lane& witness, int bits) const {
    using Word = typename Lane::Word;
    Lane lanes[kWidth];
    JF_UNROLL
    for (int i = 0; i < kWidth; ++i) {
      lanes[i] = i == pending ? witness : Lane{typename Lane::Residue(state[i].c[0])};
    }
    pad(lanes, pending + 1);
    Poseidon2<Set, Word>::permute(lanes);
    const Word sample = F::Prime::word(F::Prime::canonical(lanes[kRate - 1].c[0]), 0);
    return mask_equal(sample & Word(u32((u64(1) << bits) - 1)), Word(0u));
  }
};

}  // namespace jf
