// Arithmetic on polynomials in t, each as its values at N neighbouring points and at infinity.
#pragma once

#include "kernels/programs/generated_loops.cuh"

namespace jf {

template <class T, int Degree, int N>
struct Values {
  T at[N], lead;  // the coefficient of t^Degree
};

template <class T>
constexpr int kDegreeInT = 0;
template <class T, int Degree, int N>
constexpr int kDegreeInT<Values<T, Degree, N>> = Degree;

template <class T>
constexpr int kFinitePoints = 0;
template <class T, int Degree, int N>
constexpr int kFinitePoints<Values<T, Degree, N>> = N;

template <class A, class B>
concept Varies = kDegreeInT<A> + kDegreeInT<B> > 0;

// Point -1 is infinity.
template <class T>
__device__ __forceinline__ auto value_at(const T& x, int point) {
  if constexpr (kDegreeInT<T> == 0) {
    return x;
  } else {
    return point < 0 ? x.lead : x.at[point];
  }
}

template <int N, class T>
__device__ __forceinline__ Values<T, 1, N> line(const T& first, const T& slope) {
  Values<T, 1, N> result{{first}, slope};
  JF_UNROLL
  for (int t = 1; t < N; ++t) result.at[t] = result.at[t - 1] + slope;
  return result;
}

// From value(point). The compiler drops the values that nothing reads.
template <int Degree, class A, class B, class Value>
__device__ __forceinline__ auto from_points(Value value) {
  constexpr int N = greater(kFinitePoints<A>, kFinitePoints<B>);
  if constexpr (Degree == 1) {
    return line<N>(value(0), value(-1));
  } else {
    Values<decltype(value(0)), Degree, N> result;
    JF_UNROLL
    for (int t = 0; t < N; ++t) result.at[t] = value(t);
    result.lead = value(-1);
    return result;
  }
}

template <bool Subtracts, class A, class B>
__device__ __forceinline__ auto combined(const A& a, const B& b) {
  return from_points<greater(kDegreeInT<A>, kDegreeInT<B>), A, B>([&](int t) {
    const auto x = value_at(a, t);
    const auto y = value_at(b, t);
    using T = decltype(x + y);
    if (t < 0 && kDegreeInT<A> > kDegreeInT<B>) return embed<T>(x);
    if (t < 0 && kDegreeInT<A> < kDegreeInT<B>) return embed<T>(Subtracts ? -y : y);
    return Subtracts ? x - y : x + y;
  });
}

template <class A, class B>
  requires Varies<A, B>
__device__ __forceinline__ auto operator+(const A& a, const B& b) {
  return combined<false>(a, b);
}

template <class A, class B>
  requires Varies<A, B>
__device__ __forceinline__ auto operator-(const A& a, const B& b) {
  return combined<true>(a, b);
}

template <class A, class B>
  requires Varies<A, B>
__device__ __forceinline__ auto product(const A& a, const B& b) {
  return from_points<kDegreeInT<A> + kDegreeInT<B>, A, B>(
      [&](int t) { return product(value_at(a, t), value_at(b, t)); });
}

template <class A>
  requires Varies<A, A>
__device__ __forceinline__ auto squared(const A& a) {
  return from_points<2 * kDegreeInT<A>, A, A>([&](int t) { return squared(value_at(a, t)); });
}

template <class A, class B, int Count>
  requires Varies<A, B>
__device__ __forceinline__ auto dot(const A (&a)[Count], const B (&b)[Count]) {
  return from_points<kDegreeInT<A> + kDegreeInT<B>, A, B>([&](int t) {
    decltype(value_at(a[0], t)) x[Count];
    decltype(value_at(b[0], t)) y[Count];
    JF_UNROLL
    for (int n = 0; n < Count; ++n) x[n] = value_at(a[n], t), y[n] = value_at(b[n], t);
    return dot(x, y);
  });
}

}  // namespace jf
