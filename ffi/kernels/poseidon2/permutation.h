// The Poseidon2 permutation over a parameter set, which jaxfield/poseidon2/declaration.py writes.
#pragma once

#include "field/fields.h"

#ifdef __CUDACC__
#define JF_PERMUTATION JF_KERNEL_INLINE
#else
#define JF_PERMUTATION JF_CALLED_ON_CPU
#endif

namespace jf {

// The k < 32 with x * 2^k = `product` modulo the prime, or -1.
template <class Prime>
constexpr int doublings(u64 x, u64 product) {
  for (int k = 0; k < 32; ++k, x = product_modulo(x, 2, Prime::kModulus)) {
    if (x == product) return k;
  }
  return -1;
}

// SP1's internal layer is s[i] = (sum ± 2^k s[i]) / 2^32. Dividing by 2^24 instead needs only
// narrow multiplications, and leaves the state 2^8 times too large after each round.
template <class Set>
constexpr bool kDefersScale = [] {
  using Prime = typename Set::Prime;
  bool fits = Prime::kWords == 1 && Prime::kModulus % (1 << 24) == 1 && Set::kSboxDegree == 3 &&
              Set::kWidth <= 16 && Prime::encode(Set::kScale) == 1 &&
              Set::kDiagonal[0] == Prime::kModulus - 2;
  for (int i = 1; i < Set::kWidth; ++i) fits &= u32(doublings<Prime>(1, Set::kDiagonal[i])) < 16;
  return fits;
}();

// In stored form.
template <class Set>
struct RoundConstants {
  using Prime = typename Set::Prime;
  using Stored = typename Prime::template Residue<u32>;
  Stored full[Set::kFullRounds][Set::kWidth] = {}, partial[Set::kPartialRounds] = {};
  Stored scaled_diagonal[Set::kWidth] = {};
  // What a full round adds to its S-boxes' results for the external layer to add the next full
  // round's constants. It costs nothing there, as the addend of the last product.
  u64 ahead[Set::kFullRounds][Set::kWidth] = {};
  // With a state that is d times too large, the S-box's result is too for the input m * x + c,
  // where m^3 = 1 / d^2 and c is the round constant times m * d.
  Stored sbox_factor[Set::kPartialRounds] = {}, sbox_offset[Set::kPartialRounds] = {};
  Stored final_scale = 0;

  constexpr RoundConstants() {
    constexpr u64 p = Prime::kModulus;
    for (int i = 0; i < Set::kWidth; ++i) {
      scaled_diagonal[i] = Prime::encode(product_modulo(Set::kDiagonal[i], Set::kScale, p));
      for (int round = 0; round < Set::kFullRounds; ++round)
        full[round][i] = Prime::encode(Set::kFull[round][i]);
    }
    for (int round = 1; round < Set::kFullRounds; ++round) {
      for (int i = 0; i < Set::kWidth && round != Set::kInitialRounds; ++i) {
        ahead[round - 1][i] = Prime::as_addend(before_external_layer(Set::kFull[round], i));
      }
    }
    u64 excess = 1;
    for (int round = 0; round < Set::kPartialRounds; ++round) {
      partial[round] = Prime::encode(Set::kPartial[round]);
      if constexpr (kDefersScale<Set>) {
        const u64 m = power_modulo(power_modulo(excess, p - 3, p), (2 * p - 1) / 3, p);
        sbox_factor[round] = Prime::encode(m);
        sbox_offset[round] = Prime::as_addend(Set::kPartial[round] * m % p * excess);
        excess = (excess << 8) % p;
        final_scale = Prime::encode(power_modulo(excess, p - 2, p));
      }
    }
  }

  // Lane i of the state that the external layer takes to `after`. With g groups, the layer's
  // inverse is the circulant (-4, 3, -11, 17) / 35 on each, and then minus the column sums over g
  // + 1.
  static constexpr u64 before_external_layer(const u64 (&after)[Set::kWidth], int i) {
    constexpr u64 p = Prime::kModulus;
    constexpr int kCirculant[4] = {-4, 3, -11, 17}, kGroups = Set::kWidth / 4;
    __int128 sum = 0;
    for (int j = 0; j < Set::kWidth; ++j) {
      sum += __int128(after[j]) * kCirculant[(j - i) & 3] * (i / 4 == j / 4 ? kGroups : -1);
    }
    return product_modulo((sum % p + p) % p, power_modulo(35 * (kGroups + 1), p - 2, p), p);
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

  JF_PERMUTATION static void permute(State& s) {
    mix_external(s);
    add_constants(s, 0);
    JF_NO_UNROLL
    for (int round = 0; round < Set::kFullRounds; ++round) {
      if (round == Set::kInitialRounds) partial_rounds(s), add_constants(s, Set::kInitialRounds);
      JF_UNROLL
      for (int i = 0; i < kWidth; ++i) s[i] = sbox(s[i], kRoundConstants<Set>.ahead[round][i]);
      mix_external(s);
    }
  }

  // Overwrites the first lanes with each chunk of `count` elements in turn. element(first, i) is
  // element i of the chunk that starts at `first`.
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

  // x^degree + an addend in the form of Prime::as_addend.
  JF_INLINE static F sbox(const F& x, u64 addend = 0) {
    static_assert(Set::kSboxDegree == 3 || Set::kSboxDegree == 7);
    // One factor of a Montgomery product may be left below 2p.
    const auto times_square = [](const F& a, const F& b, WideOf<Word> plus) {
      if constexpr (kIsMontgomery) {
        const Word square = Prime::reduce_loosely(multiply_wide(b.c[0], b.c[0]));
        return F{Prime::reduce(multiply_add(a.c[0], square, plus))};
      } else {
        return a * (b * b) + F{plus};
      }
    };
    const F root = Set::kSboxDegree == 3 ? x : times_square(x, x, WideOf<Word>(0));
    return times_square(x, root, WideOf<Word>(addend));
  }

  // x * Factor for a constant, in the cheapest way.
  template <u64 Factor>
  JF_INLINE static F times(const F& x) {
    constexpr int kHalvings = kIsMontgomery ? doublings<Prime>(Factor, 1) : -1;
    if constexpr (Factor == 1) {
      return x;
    } else if constexpr (Factor > 1 && Factor <= 4) {
      const F half = times<Factor / 2>(x);
      return Factor % 2 ? half + half + x : half + half;
    } else if constexpr (kHalvings > 0 && (kModulus - 1) % (u64(1) << (kHalvings & 31)) == 0) {
      return {Prime::trim(Prime::template halved_loosely<kHalvings>(x.c[0], x.c[0] >> kHalvings))};
    } else {
      return x * F::integer(Factor);
    }
  }

 private:
  template <class Stored>
  JF_INLINE static F constant(Stored stored) {
    return {typename F::Residue(stored)};
  }

  JF_KERNEL_INLINE static void add_constants(State& s, int round) {
    JF_UNROLL
    for (int i = 0; i < kWidth; ++i) s[i] = s[i] + constant(kRoundConstants<Set>.full[round][i]);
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

  JF_KERNEL_INLINE static void partial_rounds(State& s) {
    const auto& constants = kRoundConstants<Set>;
    JF_NO_UNROLL
    for (int round = 0; round < Set::kPartialRounds; ++round) {
      if constexpr (kDefersScale<Set>) {
        const auto offset = WideOf<Word>(constants.sbox_offset[round]);
        s[0] = sbox(
            {Prime::reduce(multiply_add(s[0].c[0], Word(constants.sbox_factor[round]), offset))});
        mix_internal_unscaled(s);
      } else {
        s[0] = sbox(s[0] + constant(constants.partial[round]));
        mix_internal(s);
      }
    }
    if constexpr (kDefersScale<Set>) {
      JF_UNROLL
      for (int i = 0; i < kWidth; ++i) s[i] = s[i] * constant(constants.final_scale);
    }
  }

  // Lanes stay below 2p + 2^24, which a word holds, and which one more product reduces.
  JF_INLINE static void mix_internal_unscaled(State& s) {
    auto sum = join(s[0].c[0], Word(0u));
    JF_UNROLL
    for (int i = 1; i < kWidth; ++i) sum = sum + join(s[i].c[0], Word(0u));
    const Word of_sum =
        Prime::template halved_loosely<24>(low(sum), low(sum >> 24), Word(u32(2 * kModulus)));
    s[0].c[0] = Word(u32(kModulus)) - s[0].c[0];
    for_each_index<kWidth>([&](auto index) {
      constexpr int i = decltype(index)::kValue;
      constexpr int kBits = 24 - doublings<Prime>(1, i == 0 ? 2 : Set::kDiagonal[i]);
      const Word x = s[i].c[0];
      // Modulo 2^32 the two forms are equal. Half of each keeps a GPU's adder and multiplier busy.
      s[i].c[0] = i % 2 ? Prime::template halved_loosely<kBits>(x, x >> kBits, of_sum)
                        : multiply_narrow_add(x >> kBits, Word(u32(kModulus)), of_sum) -
                              x * Word(u32(kModulus >> kBits));
    });
  }

  // s[i] = scale * (sum + diagonal[i] * s[i])
  JF_INLINE static void mix_internal(State& s) {
    F sum = s[kWidth - 1];
    JF_UNROLL
    for (int i = kWidth - 2; i >= 0; --i) sum = sum + s[i];
    for_each_index<kWidth>([&](auto index) {
      constexpr int i = decltype(index)::kValue;
      constexpr u64 kFactor = Set::kDiagonal[i], kNegated = kModulus - kFactor;
      constexpr bool kIsNegative = kNegated <= 4 || doublings<Prime>(kNegated, 1) > 0;
      s[i] = times<Set::kScale>(kIsNegative ? sum - times<kNegated>(s[i])
                                            : sum + times<kFactor>(s[i]));
    });
  }
};

}  // namespace jf
