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

  // The last sum is below 2p even where x.low is not canonical, so the result is canonical.
  template <class Wide>
  JF_INLINE static Wide reduce(Pair<Wide> x) {
    return add(subtract(x.low, x.high >> 32), multiply_low(x.high, Wide(0xffffffffull)));
  }
  template <class Wide>
  JF_INLINE static Wide multiply(Wide a, Wide b) {
    return reduce(multiply_full(a, b));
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
