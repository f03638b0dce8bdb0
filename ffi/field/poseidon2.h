// The Poseidon2 permutation over a parameter set of poseidon2_sets.h, which CMake generates.
#pragma once

#include "field/poseidon2_sets.h"

namespace jf {

template <class Set>
struct RoundConstants {
  using Prime = typename Set::Prime;
  typename Prime::template Residue<u32> full[Set::kFullRounds][Set::kWidth] = {},
                                        partial[Set::kPartialRounds] = {};

  constexpr RoundConstants() {
    for (int round = 0; round < Set::kFullRounds; ++round) {
      for (int i = 0; i < Set::kWidth; ++i) full[round][i] = Prime::encode(Set::kFull[round][i]);
    }
    for (int round = 0; round < Set::kPartialRounds; ++round) {
      partial[round] = Prime::encode(Set::kPartial[round]);
    }
  }
};

template <class Set>
JF_CONSTANT RoundConstants<Set> kRoundConstants{};

template <class Set, class Word = u32>
class Poseidon2 {
  using Prime = typename Set::Prime;
  static constexpr u64 kModulus = Prime::kModulus;
  static constexpr bool kIsMontgomery = Prime::kWords == 1;

 public:
  using F = Element<Prime, 1, Word>;
  static constexpr int kWidth = Set::kWidth, kRate = kWidth / 2;
  using State = F[kWidth];

  JF_KERNEL_INLINE static void permute(State& s) {
    JF_NO_UNROLL
    for (int round = 0; round <= Set::kFullRounds; ++round) {
      mix_external(s);
      if (round == Set::kFullRounds) break;
      if (round == Set::kFullRounds / 2) partial_rounds(s);
      JF_UNROLL
      for (int i = 0; i < kWidth; ++i)
        s[i] = sbox(s[i] + constant(kRoundConstants<Set>.full[round][i]));
    }
  }

  // Overwrites the first lanes with each chunk of element(0), ..., element(count - 1) in turn.
  template <class ElementAt>
  JF_KERNEL_INLINE static void hash(State& s, i64 count, ElementAt element) {
    JF_UNROLL
    for (int i = 0; i < kWidth; ++i) s[i] = F::zero();
    JF_NO_UNROLL
    for (i64 first = 0; first < count; first += kRate) {
      JF_UNROLL
      for (int i = 0; i < kRate; ++i) {
        if (first + i < count) s[i] = element(first, i);
      }
      permute(s);
    }
  }

 private:
  using Residue = typename F::Residue;
  using Wide = WideOf<Word>;

  template <class Stored>
  JF_INLINE static F constant(Stored stored) {
    return {Residue(stored)};
  }

  JF_INLINE static F sbox(const F& x) {
    static_assert(Set::kSboxDegree == 3 || Set::kSboxDegree == 7);
    // One factor of a Montgomery product may be left below 2p.
    const auto times_square = [](const F& a, const F& b) {
      if constexpr (kIsMontgomery) {
        return a * F{Prime::reduce_loosely(multiply_wide(b.c[0], b.c[0]))};
      } else {
        return a * (b * b);
      }
    };
    const F cube = times_square(x, x);
    return Set::kSboxDegree == 3 ? cube : times_square(x, cube);
  }

  // The circulant (2, 3, 1, 1) on each four lanes, and then each lane gains its column's sum.
  JF_INLINE static void mix_external(State& s) {
    F sums[4];
    JF_UNROLL
    for (int i = 0; i < kWidth; i += 4) {
      const F a = s[i], b = s[i + 1], c = s[i + 2], d = s[i + 3];
      const F ab = a + b, cd = c + d, all = ab + cd, all_b = all + b, all_d = all + d;
      s[i] = all_b + ab, s[i + 1] = all_b + (c + c), s[i + 2] = all_d + cd,
      s[i + 3] = all_d + (a + a);
      JF_UNROLL
      for (int k = 0; k < 4; ++k) sums[k] = i == 0 ? s[k] : sums[k] + s[i + k];
    }
    JF_UNROLL
    for (int i = 0; i < kWidth; ++i) s[i] = s[i] + sums[i % 4];
  }

  // If the scale is 2^-32 and the diagonal is small, the internal layer of a 31-bit field is one
  // Montgomery reduction of a number below 2^48. That leaves less than p + 2^16, which is reduced
  // enough for the next round.
  static constexpr bool kScaleIsReduction = [] {
    bool small = kIsMontgomery && Prime::encode(Set::kScale) == 1;
    for (int i = 1; i < kWidth; ++i) small &= Set::kDiagonal[i] <= 1 << 15;
    return small && kModulus - Set::kDiagonal[0] <= 1 << 15;
  }();

  JF_KERNEL_INLINE static void partial_rounds(State& s) {
    JF_NO_UNROLL
    for (int round = 0; round < Set::kPartialRounds; ++round) {
      s[0] = sbox(s[0] + constant(kRoundConstants<Set>.partial[round]));
      if constexpr (kScaleIsReduction) {
        mix_internal_by_reduction(s);
      } else {
        mix_internal(s);
      }
    }
    if constexpr (kScaleIsReduction) {
      JF_UNROLL
      for (int i = 1; i < kWidth; ++i) s[i].c[0] = Prime::trim(s[i].c[0]);
    }
  }

  JF_INLINE static void mix_internal_by_reduction(State& s) {
    const auto widen = [](Word x) { return join(x, Word(0u)); };
    Wide sum = widen(s[kWidth - 2].c[0] + s[kWidth - 1].c[0]);
    JF_UNROLL
    for (int i = kWidth - 4; i >= 0; i -= 2) sum = sum + widen(s[i].c[0] + s[i + 1].c[0]);
    for_each_index<kWidth>([&](auto index) {
      constexpr int i = decltype(index)::kValue;
      constexpr u32 kFactor = i == 0 ? kModulus - Set::kDiagonal[0] : Set::kDiagonal[i];
      const Word x = i == 0 ? Word(u32(kModulus)) - s[0].c[0] : s[i].c[0];
      s[i].c[0] = Prime::reduce_loosely(scale_and_add<kFactor>(x, sum));
    });
    s[0].c[0] = Prime::trim(s[0].c[0]);
  }

  template <u64 Factor>
  JF_INLINE static F times(const F& x) {
    if constexpr (Factor == 1) {
      return x;
    } else if constexpr (Factor <= (kIsMontgomery ? 2 : 4)) {
      return times<Factor / 2>(x) + times<Factor - Factor / 2>(x);
    } else {
      return x * F::integer(Factor);
    }
  }

  // s[i] = scale * (sum + diagonal[i] * s[i])
  JF_INLINE static void mix_internal(State& s) {
    F sum = s[kWidth - 1];
    JF_UNROLL
    for (int i = kWidth - 2; i >= 0; --i) sum = sum + s[i];
    for_each_index<kWidth>([&](auto index) {
      constexpr int i = decltype(index)::kValue;
      constexpr u64 kFactor = Set::kDiagonal[i], kNegated = kModulus - kFactor;
      s[i] = times<Set::kScale>(kFactor < kNegated ? sum + times<kFactor>(s[i])
                                                   : sum - times<kNegated>(s[i]));
    });
  }
};

}  // namespace jf
