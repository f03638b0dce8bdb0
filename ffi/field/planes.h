// How kernels address arrays: one buffer for each word of the element, and rows that broadcast.
#pragma once

#include "field/lanes.h"

namespace jf {

constexpr int kMaxPlanes = 8;

JF_INLINE constexpr i64 ceil_div(i64 a, i64 b) { return (a + b - 1) / b; }
JF_INLINE constexpr i64 lesser(i64 a, i64 b) { return a < b ? a : b; }
JF_INLINE constexpr i64 greater(i64 a, i64 b) { return a > b ? a : b; }
JF_INLINE constexpr int ceil_log2(i64 n) {
  int bits = 0;
  while (bits < 63 && (i64(1) << bits) < n) ++bits;
  return bits;
}

struct Planes {
  u32* plane[kMaxPlanes];

  template <class E>
  JF_INLINE E get(i64 index) const {
    return E::from_words([&](int w) { return typename E::Word(plane[w][index]); });
  }
  template <class E>
  JF_INLINE void set(i64 index, const E& value) const {
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w) plane[w][index] = value.word(w);
  }
};

// Exact division of any non-negative i64 by a fixed number, as a multiplication and a shift.
struct Divisor {
  i64 value = 1;
  int shift = 0;
  u64 reciprocal = u64(1) << 63;

  Divisor() = default;

  // Division by 0 acts as division by 1, so that empty shapes need no case of their own.
  JF_INLINE explicit Divisor(i64 divisor)
      : value(divisor),
        shift(ceil_log2(divisor)),
        reciprocal(u64((((unsigned __int128)1 << (63 + shift)) - 1) / greater(divisor, 1)) + 1) {}

  struct Split {
    i64 quotient, remainder;
  };
  JF_INLINE Split split(i64 n) const {
    const i64 quotient = multiply_full(u64(n) << 1, reciprocal).high >> shift;
    return {quotient, n - quotient * value};
  }
};

// Takes a row of a call's flattened batch to the row of an operand that is broadcast over it.
struct RowMap {
  // A run of neighbouring batch axes along which the operand is not broadcast, innermost first.
  struct Run {
    Divisor skipped, size;  // rows of the broadcast axes just inside this run; rows of the run
  };
  static constexpr int kMaxRuns = 3;
  Run runs[kMaxRuns];
  int num_runs = 0;
  bool identity = true;

  JF_INLINE i64 operator()(i64 row) const {
    if (identity) return row;
    i64 own = 0, stride = 1;
    JF_UNROLL
    for (int i = 0; i < kMaxRuns; ++i) {
      if (i >= num_runs) break;
      const auto [outer, index] = runs[i].size.split(runs[i].skipped.split(row).quotient);
      own += index * stride;
      stride *= runs[i].size.value;
      row = outer;
    }
    return own;
  }
};

// An array seen as one row for each row of the batch.
struct Rows : Planes {
  i64 length = 0;  // elements in a row
  RowMap map;

  JF_INLINE i64 start(i64 row) const { return map(row) * length; }
};

}  // namespace jf
