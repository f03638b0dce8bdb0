// A round of a wide sumcheck. A team of warps takes 32 pairs, and shares out the program's jobs.
#pragma once

#include "kernels/programs/generated_loops.cuh"
#include "kernels/sumcheck/round.h"

namespace jf {

// Where one thread's pair lies in the columns: the given ones, or those that are `Bound`.
template <class E, bool Bound>
struct PairSource;

template <class E>
struct PairSource<E, false> {
  const Planes* columns;
  i64 length;
  u32 pair;

  __device__ PairSource(const Sumcheck& p, i64 row, int, u32 pair)
      : columns(p.columns.of_row(row)), length(p.columns.length), pair(pair) {}

  // A `First` of -1 is a column that is listed by itself.
  template <class T, int First>
  __device__ __forceinline__ Pair<T> read(Place place) const {
    const int stride = 4 * int(length), left = int(length) - 2 * int(pair);
    const auto entry = [&](int i) {
      return T::from_words([&](int w) {
        const Planes* table = First < 0 ? place.in(columns) : columns + First;
        const char* origin = read_pointer(table->plane + w) + 8 * pair;
        const char* first = First < 0 ? origin : place.in(origin - i64(First) * stride, stride);
        u32 word = 0;
        asm("{.reg .pred p; setp.gt.s32 p, %2, %3; @p ld.global.nc.u32 %0, [%1];}"
            : "+r"(word)
            : "l"(first + 4 * i), "r"(left), "r"(i));
        return word;
      });
    };
    return {entry(0), entry(1)};
  }
};

template <class E>
struct PairSource<E, true> {
  const char* planes[E::kWords];
  int stride;

  __device__ PairSource(const Sumcheck& p, i64 row, int round, u32 pair)
      : stride(4 << (p.variables - round)) {
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w)
      planes[w] = reinterpret_cast<char*>(p.bound.plane[w] + p.bound_start(row, round) + 2 * pair);
  }

  template <class, int>
  __device__ __forceinline__ Pair<E> read(Place place) const {
    u32 a[E::kWords], b[E::kWords];
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w) {
      asm("ld.global.nc.v2.u32 {%0, %1}, [%2];"
          : "=r"(a[w]), "=r"(b[w])
          : "l"(place.in(planes[w], stride)));
    }
    return {E::from_words([&](int w) { return a[w]; }), E::from_words([&](int w) { return b[w]; })};
  }
};

// The columns at a + t * (b - a). A `Point` of -1 leaves t to run time.
template <class E, bool Bound, int Point>
struct AtPoint {
  using F = typename E::Base;
  using Varying = Element<typename E::Prime, Bound ? E::kDegree : 1>;

  PairSource<E, Bound> source;
  const Padded<E>* scalars;
  WeightedSum<E> total;
  F t;

  template <class T, int First, int Shift = 0>
  __device__ __forceinline__ auto column(Place place) const {
    const auto [a, b] = source.template read<T, First>(place);
    if constexpr (Point < 0) {
      return dot({a, b}, {F::one() - t, t});
    } else {
      auto value = Point == 0 ? a : b;  // the compiler shares these sums between the points
      JF_UNROLL
      for (int k = 1; k < Point; ++k) value = value + (b - a);
      return value;
    }
  }

  template <class T>
  __device__ __forceinline__ auto listed(Place place) const {
    return column<T, -1>(place);
  }

  template <class T>
  __device__ __forceinline__ T scalar(Place place) const {
    return read_scalar<T>(place.in(scalars));
  }

  template <class T, class Value>
  __device__ __forceinline__ void output(Place place, const Value& x) {
    total.add(x, scalar<T>(place));
  }
};

// Adds a polynomial of degree below N to all `Points` sums, given its first N values.
template <int Points, class E, int N>
__device__ __forceinline__ void add_extrapolated(E* sums, E (&values)[N]) {
  for (int t = 0; t < N; ++t) sums[t] = sums[t] + values[t];
  if constexpr (N < Points) {
    for (int k = N - 1; k > 0; --k) {  // values[i] becomes the last difference of order N - 1 - i
      for (int i = 0; i < k; ++i) values[i] = values[i + 1] - values[i];
    }
    for (int t = N; t < Points; ++t) {
      for (int i = 1; i < N; ++i) values[i] = values[i] + values[i - 1];
      sums[t] = sums[t] + values[N - 1];
    }
  }
}

// A shape is evaluated at no more points than its own degree needs. A short one reads each unit's
// columns once for them all.
template <int Points, class Shape, class E, bool Bound>
__device__ __noinline__ void sum_job(PairSource<E, Bound> source, const Padded<E>* scalars,
                                     Record record, int units, E* sums) {
  constexpr int kOwnPoints = Shape::kDegree + 1;
  E values[kOwnPoints];
  if constexpr (kOwnPoints <= 5 && kOwnPoints * Shape::kCost <= 1200) {
    WeightedSum<E> totals[kOwnPoints];
    JF_NO_UNROLL
    do {
      for_each_index<kOwnPoints>([&]<int T>(Index<T>) {
        AtPoint<E, Bound, T> at{source, scalars, totals[T]};
        Shape::evaluate(at, record);
        totals[T] = at.total;
      });
      record.words += Shape::kRecord;
    } while (--units);
    JF_UNROLL
    for (int t = 0; t < kOwnPoints; ++t) values[t] = totals[t].value();
  } else {
    AtPoint<E, Bound, -1> at{source, scalars, {}, E::Base::zero()};
    JF_NO_UNROLL
    for (int t = 0; t < kOwnPoints; ++t, at.total = {}, at.t = at.t + E::Base::one()) {
      JF_NO_UNROLL
      for (int unit = 0; unit < units; ++unit)
        Shape::evaluate(at, Record{record.words + unit * Shape::kRecord});
      values[t] = at.total.value();
    }
  }
  add_extrapolated<Points>(sums, values);
}

template <class P, bool Bound>
__device__ __forceinline__ void sum_pair(const Sumcheck& p, const Loops& loops, int member, i64 row,
                                         int round, u32 pair, typename P::E* sums) {
  using E = typename P::E;
  const PairSource<E, Bound> source(p, row, round, pair);
  for_each_job<P>(loops, member, [&]<class Shape>(Shape, Record record, int units) {
    sum_job<P::kPoints, Shape>(source, p.scalars.of_row<E>(row), record, units, sums);
  });
}

template <class P>
__device__ __forceinline__ void sum_round(const Sumcheck& p, const Loops& loops, int round,
                                          int parts) {
  using E = typename P::E;
  constexpr int kWarps = P::kThreads / kWarp;
  const i64 row = blockIdx.x / parts;
  const int part = blockIdx.x % parts, warp = part * kWarps + threadIdx.x / kWarp;
  const u32 pairs = u32(1) << p.pair_bits(round), stride = parts * kWarps / loops.team * kWarp;
  E totals[P::kPoints], sums[P::kPoints];
  for (E& total : totals) total = E::zero();
  await_earlier_kernel();
  let_next_kernel_start();
  JF_NO_UNROLL
  for (u32 pair = warp / loops.team * kWarp + threadIdx.x % kWarp; pair < pairs; pair += stride) {
    for (E& sum : sums) sum = E::zero();
    if (round == 0) {
      sum_pair<P, false>(p, loops, warp % loops.team, row, round, pair, sums);
    } else if constexpr (P::kProves) {
      sum_pair<P, true>(p, loops, warp % loops.team, row, round, pair, sums);
    }
    const E weight = p.has_eq() ? p.weight_of<E>(row, round, pair) : E::one();
    JF_NO_UNROLL
    for (int t = 0; t < P::kPoints; ++t) totals[t] = totals[t] + sums[t] * weight;
  }
  JF_NO_UNROLL
  for (int t = 0; t < P::kPoints; ++t) {
    const E total = team_sum(totals[t], P::kThreads);
    if (threadIdx.x == 0) p.partials.set(row * p.partials.length + t * parts + part, total);
  }
}

}  // namespace jf
