// Goldilocks butterflies for a GPU, where a 96-bit sum is cheaper than a reduced one.
#pragma once

#include "field/fields.h"
#include "kernels/poly/work.h"

namespace jf {

// A signed integer of three words, low word first.
struct Int96 {
  u32 w[3];

  // Word `index` of the integer times 2^Shift, where 32 does not divide Shift.
  template <int Shift>
  __device__ u32 shifted_word(int index) const {
    constexpr int kBits = Shift % 32;
    const int k = index - Shift / 32;
    if (k <= 0) return k == 0 ? w[0] << kBits : 0;
    if (k < 3) return __funnelshift_l(w[k - 1], w[k], kBits);
    return int(w[2]) >> (k == 3 ? 32 - kBits : 31);
  }
};

__device__ inline Int96 operator+(const Int96& a, const Int96& b) {
  Int96 sum;
  asm("add.cc.u32 %0, %3, %6; addc.cc.u32 %1, %4, %7; addc.u32 %2, %5, %8;"
      : "=&r"(sum.w[0]), "=&r"(sum.w[1]), "=r"(sum.w[2])
      : "r"(a.w[0]), "r"(a.w[1]), "r"(a.w[2]), "r"(b.w[0]), "r"(b.w[1]), "r"(b.w[2]));
  return sum;
}

__device__ inline Int96 operator-(const Int96& a, const Int96& b) {
  Int96 difference;
  asm("sub.cc.u32 %0, %3, %6; subc.cc.u32 %1, %4, %7; subc.u32 %2, %5, %8;"
      : "=&r"(difference.w[0]), "=&r"(difference.w[1]), "=r"(difference.w[2])
      : "r"(a.w[0]), "r"(a.w[1]), "r"(a.w[2]), "r"(b.w[0]), "r"(b.w[1]), "r"(b.w[2]));
  return difference;
}

// 2^64 mod p. The compiler would split a product with the literal into two instructions.
static __constant__ u32 two_to_64 = ~0u;

// x + word * 2^64, modulo p.
__device__ inline Int96 fold(const Int96& x, u32 word) {
  Int96 sum;
  asm("mad.lo.cc.u32 %0, %6, %7, %3; madc.hi.cc.u32 %1, %6, %7, %4; addc.u32 %2, %5, 0;"
      : "=&r"(sum.w[0]), "=&r"(sum.w[1]), "=r"(sum.w[2])
      : "r"(x.w[0]), "r"(x.w[1]), "r"(x.w[2]), "r"(word), "r"(two_to_64));
  return sum;
}

// A loose element is any 64-bit number. In a transform of 32, the terms stay within +-2^70.
struct UnreducedButterflies {
  using F = Element<Goldilocks, 1>;
  using Term = Int96;

  // The first input is added to every output. It brings 128 p, to make those positive, and the
  // 2^64 that `leave` takes off.
  __device__ static Term enter(const F& x, bool is_first) {
    const Term term = {x.word(0), x.word(1), 0};
    return is_first ? term + Term{128, 0u - 128, 128} : term;
  }

  // A carry out of the sum is that 2^64. Without one, 2^32 - 1 is taken off.
  __device__ static F leave(const Term& x) {
    const Term sum = fold({x.w[0], x.w[1], ~0u}, x.w[2]);
    return {join(sum.w[0], sum.w[1]) - sum.w[2]};
  }

  // As 2^96 = -1, the bits that a shift moves out of three words count negatively. A term
  // that is shifted by at most 24 bits still fits three words, which saves work.
  template <int Exponent>
  __device__ static Term rotated_difference(const Term& a, const Term& b) {
    constexpr int kShift = Goldilocks::kRoot32Shift * Exponent;
    const Term x = kShift < 64 ? a - b : b - a;
    const auto word = [&](int index) { return x.shifted_word<kShift>(index); };
    const Term moved_out = {word(3), word(4), word(5)};
    if constexpr (kShift > 64) {
      const u64 kept = multiply_wide(word(2), two_to_64);
      return moved_out - Term{low(kept), high(kept), 0};
    } else if constexpr (kShift % 32 > 24) {
      return fold(Term{word(0), word(1), 0} - moved_out, word(2));
    } else if constexpr (kShift > 32) {  // one signed word moves out, and word 0 is zero
      constexpr u32 kBias = 1u << 31;
      return fold(Term{kBias, word(1), 0} - Term{word(3) + kBias, 0, 0}, word(2));
    } else {  // only the sign moves out, and word 0 is even
      return fold({word(0) - word(3), word(1), 0}, word(2));
    }
  }

  // The top word of the sum is -1, 0 or 1, and in each case the other two have room for it.
  __device__ static F loose_product(const F& a, const F& b) {
    const Pair<u64> x = multiply_full(a.c[0], b.c[0]);
    const Term sum = fold({low(x.low), high(x.low), 0}, low(x.high)) - Term{high(x.high), 0, 0};
    return {join(sum.w[0], sum.w[1] + sum.w[2]) - i64(int(sum.w[2]))};
  }

  __device__ static F reduced(const F& x) { return leave({x.word(0), x.word(1), 1}); }
};

}  // namespace jf
