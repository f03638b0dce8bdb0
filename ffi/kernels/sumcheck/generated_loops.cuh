// A round of a wide sumcheck. A team of warps takes 32 pairs, and shares out the program's jobs.
#pragma once

#include "kernels/programs/generated_loops.cuh"
#include "kernels/sumcheck/pairs.cuh"

namespace jf {

// Adds up the weighted terms of a program of this degree. The last total is that at infinity.
template <class E, class Source, int N, int Degree>
struct AtPair : PairValues<E, Source, N> {
  static constexpr int kUnweighted = -2;

  const Padded<E>* scalars;
  struct {
    WeightedSum<E> at[N + 1];
  } total;

  template <class T>
  __device__ __forceinline__ T scalar(u32 index) const {
    return read_scalar<T>(scalars, index);
  }

  template <class T, int, class Value>
  __device__ __forceinline__ void output(u32 weight, const Value& x) {
    add(x, scalar<T>(weight));
  }

  // In the extension, the weight joins the linear factor, which needs only two products.
  template <class T, int First, class A, class B>
  __device__ __forceinline__ void output(u32 weight, const A& a, const B& b) {
    if constexpr (First == kUnweighted) {
      add(a, b);
    } else if constexpr (N == 0 || Source::Varying::kDegree == 1) {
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
    JF_UNROLL
    for (int t = 0; t < N; ++t) total.at[t].add(value_at(a, t), value_at(b, t));
    if constexpr (N == 0 || kDegreeInT<A> + kDegreeInT<B> == Degree)
      total.at[N].add(value_at(a, -1), value_at(b, -1));
  }
};

// NVRTC takes far longer over one function that has all shapes. In the extension, only the shortest
// units run together.
template <class Shape, int Degree, class E, class Source, int N, class Total>
__device__ __noinline__ Total sum_job(PairValues<E, Source, N> values, const Padded<E>* scalars,
                                      Total total, Share share) {
  constexpr int kAtOnce = Source::Varying::kDegree == 1
                              ? Shape::kTogether
                              : greater(lesser(Shape::kTogether, 140 / Shape::kCost), 1);
  AtPair<E, Source, N, Degree> at{values, scalars, total};
  for_each_unit<Shape, kAtOnce>(share, [&](Record record) { Shape::evaluate(at, record); });
  return at.total;
}

// With N finite points, one pass gives all sums. With 0, there is one for each of t = 0, 1, ...
template <class P, int N, class Source, class E = typename P::E>
__device__ __forceinline__ void sum_pair(Source source, Loops loops, int member,
                                         const Padded<E>* scalars, int first_point, E* sums) {
  using F = typename E::Base;
  AtPair<E, Source, N, P::kPoints - 1> at{{source, loops.words(), F::zero()}, scalars};
  for (int k = 0; k < first_point; ++k) at.offset = at.offset - F::one();
  JF_NO_UNROLL
  for (int t = 0; t < (N > 0 ? 1 : P::kPoints); ++t, at.offset = at.offset + F::one()) {
    for_each_job<P>(loops, member, [&]<class Shape>(Shape, Share share) {
      at.total = sum_job<Shape, P::kPoints - 1>(static_cast<PairValues<E, Source, N>>(at), scalars,
                                                at.total, share);
    });
    JF_UNROLL
    for (int k = 0; k <= N; ++k) sums[t + k] = at.total.at[k].value(), at.total.at[k] = {};
  }
}

template <class P>
__device__ __forceinline__ void sum_round(const Sumcheck& p, const Loops& loops, int round,
                                          int parts) {
  using E = typename P::E;
  constexpr int kWarps = JF_THREADS / kWarp;
  const i64 row = blockIdx.x / parts;
  const int part = blockIdx.x % parts, warp = threadIdx.x / kWarp;
  const int team_bits = __ffs(loops.team) - 1, member = (part * kWarps + warp) & (loops.team - 1);
  const u32 tiles = Tiles<E>::count(p, round);
  const Padded<E>* scalars = p.scalars.of_row<E>(row);
  const int count = P::kPoints - (P::kUsesInfinity && round > 0);
  E totals[P::kPoints], sums[P::kPoints];
  for (E& total : totals) total = E::zero();
  // A short round waits for each load of its jobs and lists, so bring them near.
  JF_UNROLL
  for (int k = 0; k < 4; ++k) {
    const u32* word = reinterpret_cast<const u32*>(loops.jobs) +
                      min(8 * (k * JF_THREADS + int(threadIdx.x)), loops.size - 1);
    asm volatile("prefetch.global.L1 [%0];" ::"l"(word));
  }
  await_earlier_kernel();
  let_next_kernel_start();
  JF_NO_UNROLL
  for (u32 first = part * kWarps >> team_bits; first < tiles;
       first += parts * kWarps >> team_bits) {
    const u32 tile = first + (warp >> team_bits), pair = tile * kWarp + threadIdx.x % kWarp;
    // A team within one block binds its own tile, and then finds it in the cache.
    if (P::kProves && round > 0 && loops.team <= kWarps) {
      if (tile < tiles) Tiles<E>::bind(p, row, round, tile, member, loops.team);
      __syncthreads();
    }
    if (tile >= tiles) continue;
    constexpr int kDegree = P::kPoints - 1;
    if (round == 0) {
      if constexpr (P::kHasLists) Tiles<E>::prefetch_given(p, row, tile, member, loops.team);
      const GivenPair<E, P::kHasOneTable> source{p.columns.of_row(row), u32(p.columns.length),
                                                 pair};
      sum_pair<P, P::kUsesInfinity ? kDegree : 0>(source, loops, member, scalars, 0, sums);
    } else if constexpr (P::kProves) {
      const BoundPair<E> source{Tiles<E>::pair(p, row, round, pair)};
      const int first_point = P::kUsesInfinity ? 0 : Tiles<E>::first_point(p, row, round);
      sum_pair<P, P::kUsesInfinity ? kDegree - 1 : 0>(source, loops, member, scalars, first_point,
                                                      sums);
    }
    const E weight = pair >> p.pair_bits(round) ? E::zero()
                     : p.has_eq()               ? p.weight_of<E>(row, round, pair)
                                                : E::one();
    JF_NO_UNROLL
    for (int t = 0; t < count; ++t) totals[t] = totals[t] + sums[t] * weight;
  }
  __shared__ E of_warp[P::kPoints][kWarps];
  JF_NO_UNROLL
  for (int t = 0; t < count; ++t) {
    const E total = team_sum(totals[t], kWarp);
    if (threadIdx.x % kWarp == 0) of_warp[t][warp] = total;
  }
  __syncthreads();
  if (const int t = threadIdx.x; t < count) {
    E total = of_warp[t][0];
    for (int other = 1; other < kWarps; ++other) total = total + of_warp[t][other];
    p.partials.set(row * p.partials.length + t * parts + part, total);
  }
}

}  // namespace jf
