// Arithmetic modulo p = 2^64 - 2^32 + 1, on canonical values. 2^64 = 2^32 - 1 and 2^96 = -1.
#pragma once

#include "field/lanes.h"

namespace jf {

struct GoldilocksArithmetic {
  static constexpr u64 kModulus = 0xffffffff00000001ull;
  static constexpr int kWords = 2;
  template <class Word>
  using Residue = WideOf<Word>;

  JF_INLINE static constexpr u64 encode(u64 value) { return value % kModulus; }
  JF_INLINE static constexpr u64 as_addend(u64 value) { return encode(value); }

  template <class Word>
  JF_INLINE static WideOf<Word> from_words(const Word* words) {
    return join(words[0], words[1]);
  }
  template <class Wide>
  JF_INLINE static auto word(Wide x, int index) {
    return index == 0 ? low(x) : high(x);
  }

  // A borrow has added 2^64, which is p plus 2^32 - 1.
  template <class Wide>
  JF_INLINE static Wide subtract(Wide a, Wide b) {
    return subtract_folding_borrow(a, b);
  }
  template <class Wide>
  JF_INLINE static Wide add(Wide a, Wide b) {
    return subtract(a, Wide(kModulus) - b);
  }

  // With e = 2^32 - 1 and words w0 to w3, x = x.low + (w2 * e + e - w3) - e. The bracket is below
  // p, and a carry out of the sum cancels the last e.
  template <class Wide>
  JF_INLINE static Wide reduce(Pair<Wide> x) {
    const Wide e(0xffffffffull);
    const auto [sum, owed] =
        add_masking_carry(x.low, multiply_low_add(x.high, e, (x.high >> 32) ^ e));
    return subtract(sum, owed);
  }
  template <class Wide>
  JF_INLINE static Wide multiply(Wide a, Wide b) {
    return reduce(multiply_full(a, b));
  }

  static constexpr int kRoot32Shift = 6;  // 2 has order 192
  static constexpr u64 kRoot32 = 1 << kRoot32Shift;

  // (a - b) * kRoot32^Exponent for Exponent in [1, 16), with shifts.
  template <int Exponent, class Wide>
  JF_INLINE static Wide rotated_difference(Wide a, Wide b) {
    constexpr int kShift = kRoot32Shift * Exponent;
    const Wide x = subtract(a, b);
    if constexpr (kShift < 64) {
      return reduce(Pair<Wide>{x << kShift, x >> (64 - kShift)});
    } else {  // the bits that stay below 2^96 are multiples of 2^64, and the others count
              // negatively
      return subtract(multiply_low(x << (kShift - 64), Wide(0xffffffffull)), x >> (96 - kShift));
    }
  }

  template <class Wide>
  JF_INLINE static Wide canonical(Wide x) {
    return x;
  }

  // An exact sum of fewer than 2^32 products.
  template <class Word>
  struct ProductSum {
    using Wide = WideOf<Word>;
    static constexpr int kTermsFromZero = 1 << 30, kTermsPerSettle = 1 << 30;
    Pair<Wide> sum = {Wide(0), Wide(0)};
    Wide carries = Wide(0);

    JF_INLINE void add(Wide a, Wide b) { add_counting_carry(sum, carries, multiply_full(a, b)); }
    JF_INLINE void settle() {}
    JF_INLINE Wide value() const { return subtract(reduce(sum), carries << 32); }  // 2^128 = -2^32
  };
};

}  // namespace jf
