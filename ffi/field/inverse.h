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
JF_CALLED_ON_CPU F fermat_inverse(const F& x) {
  const F x3 = x * x * x, x7 = x3 * x3 * x, x14 = x7 * x7, x28 = x14 * x14;
  return power_of_leading_bits<0>(x, x28 * x28 * x7);
}

// Row i is x^(i * p). The map a -> a^p is linear, so it takes a to the sum of a.c[i] * row i.
template <class Prime, int N>
struct FrobeniusMatrix {
  u64 rows[N][N] = {};

  JF_INLINE constexpr FrobeniusMatrix() {
    u64 x_to_p[N] = {1}, squared[N] = {0, 1};
    for (u64 bits = Prime::kModulus; bits; bits /= 2, multiply(squared, squared)) {
      if (bits % 2) multiply(x_to_p, squared);
    }
    rows[0][0] = 1;
    for (int i = 1; i < N; ++i) {
      for (int k = 0; k < N; ++k) rows[i][k] = rows[i - 1][k];
      multiply(rows[i], x_to_p);
    }
  }

  JF_INLINE static constexpr void multiply(u64 (&a)[N], const u64 (&b)[N]) {
    u64 c[2 * N] = {};
    for (int i = 0; i < N * N; ++i) add_product(c[i / N + i % N], a[i / N], b[i % N]);
    for (int k = 2 * N - 2; k >= N; --k) {
      for (int i = 0; i < N; ++i) add_product(c[k - N + i], c[k], Prime::wrap(N, i));
    }
    for (int k = 0; k < N; ++k) a[k] = c[k];
  }
  JF_INLINE static constexpr void add_product(u64& sum, u64 a, u64 b) {
    sum = ((unsigned __int128)a * b + sum) % Prime::kModulus;
  }
};
template <class Prime, int N>
constexpr FrobeniusMatrix<Prime, N> kFrobeniusMatrix{};

template <class E>
JF_INLINE E frobenius(const E& a) {
  using Prime = typename E::Prime;
  E result = E::zero();
  for_each_index<E::kDegree * E::kDegree>([&](auto index) {
    constexpr int i = decltype(index)::kValue / E::kDegree,
                  k = decltype(index)::kValue % E::kDegree;
    constexpr u64 kFactor = kFrobeniusMatrix<Prime, E::kDegree>.rows[i][k];
    if constexpr (kFactor != 0)
      result.c[k] = Prime::add(result.c[k], times_constant<Prime, kFactor>(a.c[i]));
  });
  return result;
}

// In any field: x times all its conjugates x^p, x^(p^2), ... is in the prime field.
template <class E>
JF_CALLED_ON_CPU E inverse_by_conjugates(const E& x) {
  E conjugates = E::one(), product = x;
  JF_NO_UNROLL
  for (int i = 1; i < E::kDegree; ++i) conjugates = frobenius(product), product = conjugates * x;
  return conjugates * fermat_inverse(typename E::Base{product.c[0]});
}

// Of a NormOf.
template <class E>
JF_INLINE E invert_norm(const E& x) {
  if constexpr (E::kDegree == 1) {
    return fermat_inverse(x);
  } else {
    return inverse_by_conjugates(x);
  }
}

// A tower's norm is cheap, so a batch is inverted in the prime field. Other fields invert a batch
// as it is, and count as their own norm.
template <class E>
using NormOf = Element<typename E::Prime, kIsTower<typename E::Prime, E::kDegree> ? 1 : E::kDegree,
                       typename E::Word>;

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
  JF_INLINE Half norm() const { return square(even) - times_x(square(odd)); }
};

// It is 0 only for 0.
template <class E>
JF_INLINE NormOf<E> norm(const E& x) {
  if constexpr (E::kDegree == NormOf<E>::kDegree) {
    return x;
  } else {
    return norm(Halves<E>(x).norm());
  }
}

template <class E>
JF_INLINE E inverse_given(const E& x, const NormOf<E>& inverse_of_norm) {
  if constexpr (E::kDegree == NormOf<E>::kDegree) {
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
  return inverse_given(x, invert_norm(norm(x)));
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
