// Inversion. The inverse of 0 is 0.
#pragma once

#include "field/element.h"

namespace jf {

// x to the power of the bits of p - 2 from `Bit` up, given x^63. They are mostly ones, and are
// taken six at a time.
template <int Bit, class F>
JF_INLINE F power_of_leading_bits(const F& x, const F& x63) {
  constexpr u64 kBits = (F::Prime::kModulus - 2) >> Bit;
  constexpr int kTake = (kBits & 63) == 63 ? 6 : 1;
  F result = kTake == 6 ? x63 : x;
  if constexpr (kBits >> kTake != 0) {
    F leading = power_of_leading_bits<Bit + kTake>(x, x63);
    for (int i = 0; i < kTake; ++i) leading = leading * leading;
    result = kBits & 1 ? leading * result : leading;
  }
  return result;
}

// x^(p - 2) in a prime field.
template <class F>
JF_INLINE F fermat_inverse(const F& x) {
  const F x3 = x * x * x, x7 = x3 * x3 * x, x14 = x7 * x7, x28 = x14 * x14;
  return power_of_leading_bits<0>(x, x28 * x28 * x7);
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
    const Half odd_squared = square(odd);
    Half times_y;
    times_y.c[0] = times_non_residue<typename E::Prime>(odd_squared.c[Half::kDegree - 1]);
    JF_UNROLL
    for (int i = 1; i < Half::kDegree; ++i) times_y.c[i] = odd_squared.c[i - 1];
    return square(even) - times_y;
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

template <class E>
JF_INLINE E inverse(const E& x) {
  return inverse_given(x, fermat_inverse(norm(x)));
}

// Montgomery's trick: calls put(i, 1 / get(i)) for i < count <= N, at three products each and one
// call of `invert` on their product, from which zeros are left out.
template <class F, int N, class Get, class Put, class Invert>
JF_INLINE void invert_all(int count, Get get, Put put, Invert invert) {
  F before[N], product = F::one();
  JF_UNROLL_ON_GPU
  for (int i = 0; i < count; ++i) {
    const F x = get(i);
    const auto is_zero = mask_equal(x, F::zero());
    before[i] = select(is_zero, F::zero(), product);
    product = product * select(is_zero, F::one(), x);
  }
  product = invert(product);
  JF_UNROLL_ON_GPU
  for (int i = count - 1; i >= 0; --i) {
    const F x = get(i);
    put(i, before[i] * product);
    product = product * select(mask_equal(x, F::zero()), F::one(), x);
  }
}

}  // namespace jf
