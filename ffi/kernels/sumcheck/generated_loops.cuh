// A round of a wide sumcheck. A team of warps takes 32 pairs, and shares out the program's jobs.
#pragma once

#include "kernels/programs/generated_loops.cuh"
#include "kernels/sumcheck/pairs.cuh"

namespace jf {

// The columns as a + t * (b - a), for a shape of this degree. With -1, they are at one t instead.
template <class E, class Source, int Degree>
struct AtPair {
  using F = typename E::Base;
  using Varying = typename Source::Varying;
  static constexpr int kTotals = greater(Degree, 0) + 1;

  Source source;
  const Padded<E>* scalars;
  const u32* words;
  F t;
  WeightedSum<E> totals[kTotals];

  template <class T, int First, int Shift = 0>
  __device__ __forceinline__ auto column(u32 index) const {
    return evaluated(source.template read<T, First>(index));
  }

  template <class T>
  __device__ __forceinline__ auto listed(u32 index) const {
    return column<T, -1>(index);
  }

  template <class T>
  __device__ __forceinline__ auto linear(u32 list) const {
    return evaluated(
        Lists<typename Source::template Column<T>, Source>::linear(source, words + list));
  }

  template <class T>
  __device__ __forceinline__ auto quadratic(u32 list) const {
    return evaluated(
        Lists<typename Source::template Column<T>, Source>::quadratic(source, words, words + list));
  }

  template <class T>
  __device__ __forceinline__ T scalar(u32 index) const {
    return read_scalar<T>(scalars, index);
  }

  template <class T, int, class Value>
  __device__ __forceinline__ void output(u32 weight, const Value& x) {
    add(x, scalar<T>(weight));
  }

  // In the extension, the weight joins the factor that has fewer points.
  template <class T, int First, class A, class B>
  __device__ __forceinline__ void output(u32 weight, const A& a, const B& b) {
    if constexpr (Degree < 0 || Varying::kDegree == 1) {
      add(product(a, b), scalar<T>(weight));
    } else if constexpr (kDegreeInT<A> > kDegreeInT<B>) {
      output<T, First>(weight, b, a);
    } else {
      add(b, product(a, scalar<T>(weight)));
    }
  }

 private:
  template <class A, class B>
  __device__ __forceinline__ void add(const A& a, const B& b) {
    const auto x = up_to<kTotals - 1>(a);
    const auto y = up_to<kTotals - 1>(b);
    JF_UNROLL
    for (int k = 0; k < kTotals; ++k) totals[k].add(x.at[k], y.at[k]);
  }

  // By Newton's formula.
  template <class T, int N>
  __device__ __forceinline__ auto evaluated(const Values<T, N>& x) const {
    if constexpr (Degree >= 0) {
      return x;
    } else if constexpr (N == 1) {
      return dot({x.at[0], x.at[1]}, {F::one() - t, t});
    } else {
      const F half = F::integer(E::Prime::kModulus / 2 + 1);
      const T step = x.at[1] - x.at[0];
      return x.at[0] + dot({step, x.at[2] - x.at[1] - step}, {t, t * (t - F::one()) * half});
    }
  }
};

template <int Points, class E, int Degree>
__device__ __noinline__ void add_polynomial(E* sums, Values<E, Degree> values) {
  const auto all = up_to<Points - 1>(values);
  JF_UNROLL
  for (int t = 0; t < Points; ++t) sums[t] = sums[t] + all.at[t];
}

// A short shape reads each unit's columns once for all its points. A long one has one copy of its
// code, and runs it for each point.
template <int Points, class Shape, class E, class Source>
__device__ __noinline__ void sum_job(Source source, const Padded<E>* scalars, const u32* words,
                                     const u32* records, int groups, E* sums) {
  Values<E, Shape::kDegree> values;
  if constexpr (Shape::kDegree <= 4 && Shape::kCost <= 400) {
    AtPair<E, Source, Shape::kDegree> at{source, scalars, words};
    for_each_unit<Shape>(records, groups, [&](Record record) { Shape::evaluate(at, record); });
    JF_UNROLL
    for (int t = 0; t <= Shape::kDegree; ++t) values.at[t] = at.totals[t].value();
  } else {
    AtPair<E, Source, -1> at{source, scalars, words, E::Base::zero()};
    JF_NO_UNROLL
    for (int t = 0; t <= Shape::kDegree; ++t, at.totals[0] = {}, at.t = at.t + E::Base::one()) {
      for_each_unit<Shape>(records, groups, [&](Record record) { Shape::evaluate(at, record); });
      values.at[t] = at.totals[0].value();
    }
  }
  add_polynomial<Points>(sums, values);
}

template <class P>
__device__ __forceinline__ void sum_round(const Sumcheck& p, const Loops& loops, int round,
                                          int parts) {
  using E = typename P::E;
  constexpr int kWarps = kBlock / kWarp;
  const i64 row = blockIdx.x / parts;
  const int part = blockIdx.x % parts, warp = threadIdx.x / kWarp;
  const int team_bits = __ffs(loops.team) - 1, member = (part * kWarps + warp) & (loops.team - 1);
  const u32 tiles = Tiles<E>::count(p, round);
  const Padded<E>* scalars = p.scalars.of_row<E>(row);
  E totals[P::kPoints], sums[P::kPoints];
  for (E& total : totals) total = E::zero();
  await_earlier_kernel();
  let_next_kernel_start();
  JF_NO_UNROLL
  for (u32 first = part * kWarps >> team_bits; first < tiles;
       first += parts * kWarps >> team_bits) {
    const u32 tile = first + (warp >> team_bits), pair = tile * kWarp + threadIdx.x % kWarp;
    const auto sum_jobs = [&](auto source) {
      for_each_job<P>(loops, member, [&]<class Shape>(Shape, const u32* records, int groups) {
        sum_job<P::kPoints, Shape>(source, scalars, loops.words(), records, groups, sums);
      });
    };
    if (P::kProves && round > 0 && round_binds(loops)) {
      if (tile < tiles) Tiles<E>::bind(p, row, round, tile, member, loops.team);
      __syncthreads();
    }
    if (tile >= tiles || member >= loops.count) continue;
    for (E& sum : sums) sum = E::zero();
    if (round == 0) {
      sum_jobs(GivenPair<E>{p.columns.of_row(row), u32(p.columns.length), pair});
    } else if constexpr (P::kProves) {
      sum_jobs(BoundPair<E>{Tiles<E>::pair(p, row, round, pair)});
    }
    const E weight = pair >> p.pair_bits(round) ? E::zero()
                     : p.has_eq()               ? p.weight_of<E>(row, round, pair)
                                                : E::one();
    JF_NO_UNROLL
    for (int t = 0; t < P::kPoints; ++t) totals[t] = totals[t] + sums[t] * weight;
  }
  __shared__ E of_warp[P::kPoints][kWarps];
  JF_NO_UNROLL
  for (int t = 0; t < P::kPoints; ++t) {
    const E total = team_sum(totals[t], kWarp);
    if (threadIdx.x % kWarp == 0) of_warp[t][warp] = total;
  }
  __syncthreads();
  if (const int t = threadIdx.x; t < P::kPoints) {
    E total = of_warp[t][0];
    for (int other = 1; other < kWarps; ++other) total = total + of_warp[t][other];
    p.partials.set(row * p.partials.length + t * parts + part, total);
  }
}

}  // namespace jf
