// Arithmetic on polynomials in t, each as its values at no more points than its own degree needs.
#pragma once

#include "kernels/programs/generated_loops.cuh"

namespace jf {

template <class T, int Degree>
struct Values {
  T at[Degree + 1];  // t = 0, 1, ...
};

template <class T>
constexpr int kDegreeInT = 0;
template <class T, int Degree>
constexpr int kDegreeInT<Values<T, Degree>> = Degree;

template <class A, class B>
concept Varies = kDegreeInT<A> + kDegreeInT<B> > 0;

template <int N, class T>
__device__ __forceinline__ Values<T, N> up_to(const T& constant) {
  Values<T, N> result;
  JF_UNROLL
  for (int t = 0; t <= N; ++t) result.at[t] = constant;
  return result;
}

// By finite differences.
template <int N, class T, int Degree>
__device__ __forceinline__ Values<T, N> up_to(const Values<T, Degree>& given) {
  Values<T, N> result;
  Values<T, Degree> x = given;
  JF_UNROLL
  for (int t = 0; t <= Degree; ++t) result.at[t] = x.at[t];
  JF_UNROLL
  for (int k = Degree * (N > Degree); k > 0; --k) {
    JF_UNROLL
    for (int i = 0; i < k; ++i) x.at[i] = x.at[i + 1] - x.at[i];
  }
  JF_UNROLL
  for (int t = Degree + 1; t <= N; ++t) {  // x.at[i] is the last difference of order Degree - i
    JF_UNROLL
    for (int i = 1; i <= Degree; ++i) x.at[i] = x.at[i] + x.at[i - 1];
    result.at[t] = x.at[Degree];
  }
  return result;
}

template <int N, class A, class B, class Operation>
__device__ __forceinline__ auto pointwise(const A& a, const B& b, Operation operation) {
  const auto x = up_to<N>(a);
  const auto y = up_to<N>(b);
  Values<decltype(operation(x.at[0], y.at[0])), N> result;
  JF_UNROLL
  for (int t = 0; t <= N; ++t) result.at[t] = operation(x.at[t], y.at[t]);
  return result;
}

template <class A, class B>
  requires Varies<A, B>
__device__ __forceinline__ auto operator+(const A& a, const B& b) {
  return pointwise<greater(kDegreeInT<A>, kDegreeInT<B>)>(a, b,
                                                          [](auto x, auto y) { return x + y; });
}

template <class A, class B>
  requires Varies<A, B>
__device__ __forceinline__ auto operator-(const A& a, const B& b) {
  return pointwise<greater(kDegreeInT<A>, kDegreeInT<B>)>(a, b,
                                                          [](auto x, auto y) { return x - y; });
}

template <class A, class B>
  requires Varies<A, B>
__device__ __forceinline__ auto product(const A& a, const B& b) {
  return pointwise<kDegreeInT<A> + kDegreeInT<B>>(a, b,
                                                  [](auto x, auto y) { return product(x, y); });
}

template <class T, int Degree>
__device__ __forceinline__ auto squared(const Values<T, Degree>& a) {
  return pointwise<2 * Degree>(a, a, [](auto x, auto) { return squared(x); });
}

template <class A, class B, int N>
  requires Varies<A, B>
__device__ __forceinline__ auto dot(const A (&a)[N], const B (&b)[N]) {
  constexpr int kDegree = kDegreeInT<A> + kDegreeInT<B>;
  using X = decltype(up_to<kDegree>(a[0]).at[0] + up_to<kDegree>(a[0]).at[0]);
  using Y = decltype(up_to<kDegree>(b[0]).at[0] + up_to<kDegree>(b[0]).at[0]);
  Values<Common<X, Y>, kDegree> result;
  JF_UNROLL
  for (int t = 0; t <= kDegree; ++t) {
    X x[N];
    Y y[N];
    JF_UNROLL
    for (int n = 0; n < N; ++n)
      x[n] = up_to<kDegree>(a[n]).at[t], y[n] = up_to<kDegree>(b[n]).at[t];
    result.at[t] = dot(x, y);
  }
  return result;
}

}  // namespace jf
