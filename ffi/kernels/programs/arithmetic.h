// The operations of a program that are no ring operations.
#pragma once

#include "field/inverse.h"

namespace jf {

// The first words of x, where the others are known to be zero.
template <class T, class E>
JF_INLINE T restricted(const E& x) {
  return T::from_words([&](int w) { return x.word(w); });
}

template <class E>
JF_INLINE auto flag_of_zero(const E& x) {
  return select(mask_equal(x, E::zero()), E::Base::one(), E::Base::zero());
}

template <class F>
JF_INLINE F flag_of_less(const F& a, const F& b) {
  return select(mask_below(a, b), F::one(), F::zero());
}

// `count` < 32 bits of the canonical integer from bit `shift` up, given as 64 * shift + count.
template <class F>
JF_INLINE F bit_field(const F& x, int shift_and_count) {
  using Prime = typename F::Prime;
  using Word = typename F::Word;
  const int shift = shift_and_count / 64, count = shift_and_count % 64;
  const Word bits = Prime::word(Prime::canonical(x.c[0]) >> shift, 0) & Word((1u << count) - 1);
  if (count == 1) return select(Word(0u) - bits, F::one(), F::zero());
  const F as_stored = F::from_words([&](int w) { return w == 0 ? bits : Word(0u); });
  return Prime::kWords == 1 ? as_stored * F::integer(Prime::encode(1)) : as_stored;
}

// A sum of products in E or its prime field, with one reduction for each coefficient at the end.
template <class E>
class WeightedSum {
  using Sum = typename E::Prime::template ProductSum<typename E::Word>;
  Sum sums_[E::kDegree];

 public:
  template <class A, class B>
  JF_INLINE void add(const A& x, B weight) {
    if constexpr (A::kDegree > B::kDegree) {
      add(weight, x);
    } else {
      JF_UNROLL
      for (int i = 0; i < A::kDegree; ++i) {
        if constexpr (A::kDegree > 1) weight = i == 0 ? weight : times_x(weight);
        JF_UNROLL
        for (int k = 0; k < B::kDegree; ++k) {
          sums_[k].add(x.c[i], weight.c[k]);
          if (i % 2 == 1 || i == A::kDegree - 1) sums_[k].settle();
        }
      }
    }
  }

  JF_INLINE E value() const {
    E result;
    JF_UNROLL
    for (int k = 0; k < E::kDegree; ++k) result.c[k] = sums_[k].value();
    return result;
  }
};

}  // namespace jf
