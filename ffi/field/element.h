// An element of a prime field (Degree 1) or of its extension of that degree: see field/fields.h.
// Word is u32 for one element, or a SIMD type for one element in each lane.
#pragma once

#include "field/lanes.h"

namespace jf {

template <class PrimeT, int Degree, class WordT = u32>
struct Element {
  using Prime = PrimeT;
  using Word = WordT;
  using Residue = typename Prime::template Residue<Word>;
  using Base = Element<Prime, 1, Word>;
  template <class OtherWord>
  using On = Element<Prime, Degree, OtherWord>;
  static constexpr int kDegree = Degree;
  static constexpr int kWords = Degree * Prime::kWords;

  Residue c[Degree];  // x^0 first

  JF_INLINE static Element integer(u64 value) {
    Element result;
    JF_UNROLL
    for (int i = 0; i < Degree; ++i) result.c[i] = Residue(Prime::encode(i == 0 ? value : 0));
    return result;
  }
  JF_INLINE static Element zero() { return integer(0); }
  JF_INLINE static Element one() { return integer(1); }

  // Builds an element from word_at(0), ..., word_at(kWords - 1), in the order of the planes.
  template <class WordAt>
  JF_INLINE static Element from_words(WordAt word_at) {
    Word words[kWords];
    JF_UNROLL
    for (int i = 0; i < kWords; ++i) words[i] = word_at(i);
    Element result;
    JF_UNROLL
    for (int i = 0; i < Degree; ++i) result.c[i] = Prime::from_words(words + i * Prime::kWords);
    return result;
  }
  JF_INLINE Word word(int index) const {
    return Prime::word(c[index / Prime::kWords], index % Prime::kWords);
  }
};

// The field of a sum or product of an A and a B.
template <class A, class B>
using Common = Element<typename A::Prime, (A::kDegree > B::kDegree ? A::kDegree : B::kDegree),
                       typename A::Word>;

template <class To, class From>
JF_INLINE To embed(const From& x) {
  To result = To::zero();
  JF_UNROLL
  for (int i = 0; i < From::kDegree; ++i) result.c[i] = x.c[i];
  return result;
}

template <class Prime, int M, int N, class Word>
JF_INLINE auto operator+(const Element<Prime, M, Word>& a, const Element<Prime, N, Word>& b) {
  if constexpr (M < N) {
    return b + a;
  } else {
    auto result = a;
    JF_UNROLL
    for (int i = 0; i < N; ++i) result.c[i] = Prime::add(a.c[i], b.c[i]);
    return result;
  }
}

template <class Prime, int M, int N, class Word>
JF_INLINE auto operator-(const Element<Prime, M, Word>& a, const Element<Prime, N, Word>& b) {
  auto result = embed<Element<Prime, (M > N ? M : N), Word>>(a);
  JF_UNROLL
  for (int i = 0; i < N; ++i) result.c[i] = Prime::subtract(result.c[i], b.c[i]);
  return result;
}

template <class Prime, int N, class Word>
JF_INLINE auto operator-(const Element<Prime, N, Word>& a) {
  return Element<Prime, N, Word>::zero() - a;
}

template <class E>
JF_INLINE E select(typename E::Word mask, const E& if_set, const E& if_clear) {
  return E::from_words([&](int w) { return blend(mask, if_set.word(w), if_clear.word(w)); });
}

template <class Prime, int N, class Word>
JF_INLINE Word mask_equal(const Element<Prime, N, Word>& a, const Element<Prime, N, Word>& b) {
  Word difference(0u);
  JF_UNROLL
  for (int w = 0; w < N * Prime::kWords; ++w) difference = difference | (a.word(w) ^ b.word(w));
  return mask_equal(difference, Word(0u));
}

// By the canonical integers.
template <class Prime, class Word>
JF_INLINE Word mask_below(const Element<Prime, 1, Word>& a, const Element<Prime, 1, Word>& b) {
  const auto x = Prime::canonical(a.c[0]), y = Prime::canonical(b.c[0]);
  Word below(0u);
  JF_UNROLL
  for (int w = 0; w < Prime::kWords; ++w) {
    const Word u = Prime::word(x, w), v = Prime::word(y, w);
    below = mask_below(u, v) | (mask_equal(u, v) & below);
  }
  return below;
}

template <class Prime, u64 Factor, class Residue>
JF_INLINE Residue times_constant(Residue x) {
  if constexpr (Factor == 1) {
    return x;
  } else if constexpr (Factor == 2 || Factor == 3) {
    return Prime::add(times_constant<Prime, Factor - 1>(x), x);
  } else {
    return Prime::multiply(x, Residue(Prime::encode(Factor)));
  }
}

// Adds top * x^N to the coefficients c[I] to c[N - 1], as a polynomial of lower degree.
template <class Prime, int N, int I = 0, class Residue>
JF_INLINE void add_wrapped(Residue* c, Residue top) {
  if constexpr (I < N) {
    constexpr u64 kFactor = Prime::wrap(N, I);
    if constexpr (kFactor == Prime::kModulus - 1) {
      c[I] = Prime::subtract(c[I], top);
    } else if constexpr (kFactor != 0) {
      c[I] = Prime::add(c[I], times_constant<Prime, kFactor>(top));
    }
    add_wrapped<Prime, N, I + 1>(c, top);
  }
}

template <class Prime, int N, class Word>
JF_INLINE auto times_x(const Element<Prime, N, Word>& a) {
  auto result = a;
  result.c[0] = times_constant<Prime, Prime::wrap(N, 0)>(a.c[N - 1]);
  JF_UNROLL
  for (int i = 1; i < N; ++i) result.c[i] = a.c[i - 1];
  add_wrapped<Prime, N, 1>(result.c, a.c[N - 1]);
  return result;
}

// Whether the field is a tower of square roots: x^N is a constant, and N a power of two.
template <class Prime, int N>
constexpr bool kIsTower = [] {
  bool is_tower = (N & (N - 1)) == 0;
  for (int i = 1; i < N; ++i) is_tower &= Prime::wrap(N, i) == 0;
  return is_tower;
}();

// The sum of a.c[i] * (b * x^i), with one reduction for each coefficient.
template <class E>
JF_INLINE E extension_product(const E& a, const E& b) {
  using Sum = typename E::Prime::template ProductSum<typename E::Word>;
  constexpr int N = E::kDegree;
  E shifted[N], result;
  shifted[0] = b;
  JF_UNROLL
  for (int i = 1; i < N; ++i) shifted[i] = times_x(shifted[i - 1]);
  JF_UNROLL
  for (int k = 0; k < N; ++k) {
    Sum sum;
    JF_UNROLL
    for (int i = 0; i < N; ++i) {
      if (i >= Sum::kTermsFromZero && i % Sum::kTermsPerSettle == 0) sum.settle();
      sum.add(a.c[i], shifted[i].c[k]);
    }
    sum.settle();
    result.c[k] = sum.value();
  }
  return result;
}

template <class E>
JF_CALLED_ON_CPU E long_extension_product(const E& a, const E& b) {
  return extension_product(a, b);
}

// The work on `b` alone is hoisted by the compiler, so pass a loop's constant factor second.
template <class Prime, int M, int N, class Word>
JF_INLINE auto operator*(const Element<Prime, M, Word>& a, const Element<Prime, N, Word>& b) {
  if constexpr (M < N) {
    return b * a;
  } else if constexpr (N == 1) {
    auto result = a;
    JF_UNROLL
    for (int i = 0; i < M; ++i) result.c[i] = Prime::multiply(a.c[i], b.c[0]);
    return result;
  } else if constexpr (N * Prime::kWords > 4) {
    return long_extension_product(a, b);
  } else {
    return extension_product(a, b);
  }
}

// x * x. In a tower, each cross term is taken once.
template <class Prime, int N, class Word>
JF_INLINE auto square(const Element<Prime, N, Word>& x) {
  if constexpr (N == 1 || N > 4 || !kIsTower<Prime, N>) {
    return x * x;
  } else {
    const auto doubled = x + x;
    auto result = x;
    JF_UNROLL
    for (int k = 0; k < N; ++k) {
      typename Prime::template ProductSum<Word> sum;
      JF_UNROLL
      for (int i = 0; i < N; ++i) {
        const int j = (N + k - i) % N;
        if (i > j) continue;
        sum.add(i == j ? x.c[i] : doubled.c[i],
                i <= k ? x.c[j] : times_constant<Prime, Prime::wrap(N, 0)>(x.c[j]));
      }
      sum.settle();
      result.c[k] = sum.value();
    }
    return result;
  }
}

template <class E>
JF_INLINE E power(E x, u64 exponent) {
  E result = E::one();
  for (; exponent; exponent /= 2, x = x * x) {
    if (exponent % 2) result = result * x;
  }
  return result;
}

}  // namespace jf
