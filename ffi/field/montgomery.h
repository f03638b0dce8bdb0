// Arithmetic modulo a 31-bit prime. x is stored as x * 2^32 mod p, fully reduced.
#pragma once

#include "field/lanes.h"

namespace jf {

template <u32 P>
struct Montgomery {
  static_assert(P % 2 == 1 && P < (1u << 31));
  static constexpr u32 kModulus = P;
  static constexpr int kWords = 1;
  template <class Word>
  using Residue = Word;

  // -1/p mod 2^32 by Newton's iteration, which doubles the number of right bits each step.
  static constexpr u32 kNegatedInverse = [] {
    u32 inverse = P;
    for (int step = 0; step < 4; ++step) inverse *= 2 - P * inverse;
    return 0 - inverse;
  }();

  JF_INLINE static constexpr u32 encode(u64 value) { return u32((value % P << 32) % P); }

  // The form in which a value is added to a product before its reduction.
  JF_INLINE static constexpr u32 as_addend(u64 value) { return encode(encode(value)); }

  template <class Word>
  JF_INLINE static Word from_words(const Word* words) {
    return words[0];
  }
  template <class Word>
  JF_INLINE static Word word(Word x, int) {
    return x;
  }

  // From [0, 2p) to [0, p): below p the difference wraps round and loses.
  template <class Word>
  JF_INLINE static Word trim(Word x) {
    return minimum(x, x - Word(P));
  }
  template <class Word>
  JF_INLINE static Word add(Word a, Word b) {
#ifdef JF_GENERATED_LOOPS
    // A sum of three operands cannot go to the multiply pipe, which these kernels keep full.
    asm("{.reg .u32 s, t; sub.u32 t, %0, %2; add.u32 t, t, %1; add.u32 s, %0, %1; min.u32 %0, s, "
        "t;}"
        : "+r"(a)
        : "r"(b), "n"(P));
    return a;
#else
    return trim(a + b);
#endif
  }
  template <class Word>
  JF_INLINE static Word subtract(Word a, Word b) {
#ifdef JF_GENERATED_LOOPS
    asm("{.reg .u32 s, t; add.u32 t, %0, %2; sub.u32 t, t, %1; sub.u32 s, %0, %1; min.u32 %0, s, "
        "t;}"
        : "+r"(a)
        : "r"(b), "n"(P));
    return a;
#else
    const Word difference = a - b;
    return minimum(difference, difference + Word(P));
#endif
  }

  // x / 2^32 mod p, for x < p * 2^32: add the multiple of p that clears the low half.
  template <class Wide>
  JF_INLINE static auto reduce(Wide x) {
    return trim(reduce_loosely(x));
  }
  // The same, but only below p + x / 2^32.
  template <class Wide>
  JF_INLINE static auto reduce_loosely(Wide x) {
    return high(multiply_low_add(multiply_low(x, Wide(kNegatedInverse)), Wide(P), x));
  }
  template <class Word>
  JF_INLINE static Word multiply(Word a, Word b) {
    return reduce(multiply_wide(a, b));
  }

  // offset + x / 2^Bits, given x's low word and x >> Bits, as a number that is less than p below
  // offset + (x >> Bits). If 2^Bits divides p - 1, then 1 / 2^Bits = -(p - 1) / 2^Bits.
  template <int Bits, class Word>
  JF_INLINE static Word halved_loosely(Word low_bits, Word shifted, Word offset = Word(P)) {
    static_assert((P - 1) % (1u << Bits) == 0);
    return (low_bits & Word((1u << Bits) - 1)) * Word(0 - (P >> Bits)) + (shifted + offset);
  }

  // A root of unity of order 32, as an integer.
  static constexpr u64 kRoot32 = [] {
    u64 non_square = 2;
    while (power_modulo(non_square, (P - 1) / 2, P) == 1) ++non_square;
    return power_modulo(non_square, (P - 1) / 32, P);
  }();

  // (a - b) * kRoot32^Exponent by Shoup's method, which takes any 32-bit factor.
  template <int Exponent, class Word>
  JF_INLINE static Word rotated_difference(Word a, Word b) {
    constexpr u64 kFactor = power_modulo(kRoot32, Exponent, P);
    const Word x = a - b + Word(P);
    const Word quotient = high(multiply_wide(x, Word(u32((kFactor << 32) / P))));
    return trim(x * Word(u32(kFactor)) - quotient * Word(P));
  }

  // The integer in [0, p) that x stands for.
  template <class Word>
  JF_INLINE static Word canonical(Word x) {
    return reduce(join(x, Word(0u)));
  }

  // An unreduced sum of products. Settled, it is below p * 2^32, and two more products keep it
  // below 2p * 2^32; from zero there is room for four.
  template <class Word>
  struct ProductSum {
    static constexpr int kTermsFromZero = 4, kTermsPerSettle = 2;
    WideOf<Word> sum = WideOf<Word>(0);

    JF_INLINE void add(Word a, Word b) { sum = multiply_add(a, b, sum); }
    JF_INLINE void settle() { sum = trim_high(sum, P); }
    JF_INLINE Word value() const { return reduce(sum); }
  };
};

}  // namespace jf
