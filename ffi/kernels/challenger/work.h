#pragma once

#include "kernels/challenger/sponge.h"
#include "kernels/poseidon2/work.h"

namespace jf {

// Reads a state [width] and its counters [2].
ChallengerRows challenger_rows(i64 width, const Array& state, const Array& counters);

// Each challenger observes a row of `inputs`, and then samples a row of `outputs`.
struct Exchange {
  i64 set;
  ChallengerRows before, after;
  Rows inputs, outputs;
  i64 rows;

  template <class AnyChallenger>
  JF_KERNEL_INLINE void compute(AnyChallenger challenger, i64 row) const {
    using F = typename AnyChallenger::F;
    challenger.load(before, row);
    const i64 start = inputs.start(row);
    challenger.exchange(
        inputs.length, [&](i64 i) { return inputs.get<F>(start + i); }, outputs.length,
        [&](i64 i, const F& sample) { outputs.set(row * outputs.length + i, sample); });
    challenger.store(after, row);
  }
};
void run(Device&, const Exchange&);

// The smallest witness of each challenger as an integer, or all ones if the field has none.
struct Grind {
  i64 set;
  ChallengerRows challengers;
  u64* witnesses;
  i64 rows;
  int bits;
};
void run(Device&, const Grind&);

}  // namespace jf
