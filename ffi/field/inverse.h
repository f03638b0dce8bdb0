// Inversion. The inverse of 0 is 0.
#pragma once

#include "field/element.h"

namespace jf {

// x^(p - 2) in a prime field. p - 2 is mostly ones, which are taken six at a time.
template <class F>
JF_INLINE F fermat_inverse(const F& x) {
  constexpr u64 kExponent = F::Prime::kModulus - 2;
  const F x3 = x * x * x, x7 = x3 * x3 * x, x14 = x7 * x7, x28 = x14 * x14, x63 = x28 * x28 * x7;
  F result = F::one();
  for (int left = 32 * F::kWords - (F::kWords == 1); left > 0;) {
    const int take = left >= 6 && (kExponent >> (left - 6) & 63) == 63 ? 6 : 1;
    for (int i = 0; i < take; ++i) result = result * result;
    left -= take;
    if (kExponent >> left & 1) result = result * (take == 6 ? x63 : x);
  }
  return result;
}

// With y = x^2, an element is even(y) + x * odd(y), and y generates the subfield of half the
// degree.
template <class E>
struct Halves {
  using Half = Element<typename E::Prime, E::kDegree / 2, typename E::Word>;
  Half even, odd;

  JF_INLINE explicit Halves(const E& x) {
    JF_UNROLL
    for (int i = 0; i < Half::kDegree; ++i) even.c[i] = x.c[2 * i], odd.c[i] = x.c[2 * i + 1];
  }

  // (even + x * odd) * (even - x * odd)
  JF_INLINE Half norm() const {
    const Half square = odd * odd;
    Half times_y;
    times_y.c[0] = times_non_residue<typename E::Prime>(square.c[Half::kDegree - 1]);
    JF_UNROLL
    for (int i = 1; i < Half::kDegree; ++i) times_y.c[i] = square.c[i - 1];
    return even * even - times_y;
  }
};

// The product of x and its conjugates, which is in the prime field and is 0 only for 0.
template <class E>
JF_INLINE typename E::Base norm(const E& x) {
  if constexpr (E::kDegree == 1) {
    return x;
  } else {
    return norm(Halves<E>(x).norm());
  }
}

template <class E>
JF_INLINE E inverse_given(const E& x, const typename E::Base& inverse_of_norm) {
  if constexpr (E::kDegree == 1) {
    return inverse_of_norm;
  } else {
    const Halves<E> halves(x);
    const auto scale = inverse_given(halves.norm(), inverse_of_norm);
    const auto even = halves.even * scale, odd = -(halves.odd * scale);
    E result;
    JF_UNROLL
    for (int i = 0; i < E::kDegree / 2; ++i)
      result.c[2 * i] = even.c[i], result.c[2 * i + 1] = odd.c[i];
    return result;
  }
}

// Montgomery's trick: inverts the first `count` of x with three products each and one call of
// `invert` on their product, from which zeros are left out.
template <class F, int N, class Invert>
JF_INLINE void invert_all(F (&x)[N], int count, Invert invert) {
  F before[N], product = F::one();
  JF_UNROLL_ON_GPU
  for (int i = 0; i < count; ++i) {
    const auto is_zero = mask_equal(x[i], F::zero());
    before[i] = select(is_zero, F::zero(), product);
    x[i] = select(is_zero, F::one(), x[i]);
    product = product * x[i];
  }
  product = invert(product);
  JF_UNROLL_ON_GPU
  for (int i = count - 1; i >= 0; --i) {
    const F inverse = before[i] * product;
    product = product * x[i];
    x[i] = inverse;
  }
}

}  // namespace jf
