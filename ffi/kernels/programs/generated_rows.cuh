// A wide program at each row. A team of warps takes 32 rows, and shares out the program's jobs.
#pragma once

#include "kernels/programs/generated_loops.cuh"

namespace jf {

template <class P>
struct AtRow {
  using E = typename P::E;
  using Varying = typename E::Base;

  const Planes *columns, *outputs;
  const Padded<E>* scalars;
  i64 entry, length;
  WeightedSum<typename P::Result> total;

  // Of the table whose first column is `First`.
  template <class T, int First, int Shift>
  __device__ __forceinline__ T column(u32 index) const {
    const u32 row = Shift == 0 ? entry : (u32(entry) + Shift) % u32(length);
    return T::from_words([&](int w) {
      const u32* first = read_pointer(columns[First].plane + w) + row;
      return read_word(stepped(first, index, 4 * length));
    });
  }

  template <class T>
  __device__ __forceinline__ T listed(u32 index) const {
    return T::from_words(
        [&](int w) { return read_word(read_pointer(columns[index].plane + w) + entry); });
  }

  template <class T>
  __device__ __forceinline__ T scalar(u32 index) const {
    return read_scalar<T>(scalars, index);
  }

  // A `First` of -1 is a column that is listed by itself.
  template <class T, int First, class Value>
  __device__ __forceinline__ void output(u32 index, const Value& x) {
    if constexpr (P::kIsWeighted) {
      total.add(x, scalar<T>(index));
    } else {
      JF_UNROLL
      for (int w = 0; w < T::kWords; ++w) {
        u32* first = read_pointer(outputs[First < 0 ? index : First].plane + w) + entry;
        __stwb(First < 0 ? first : stepped(first, index, 4 * length), embed<T>(x).word(w));
      }
    }
  }

  template <class T, int First, class A, class B>
  __device__ __forceinline__ void output(u32 index, const A& a, const B& b) {
    output<T, First>(index, product(a, b));
  }
};

template <class P>
__device__ __forceinline__ void map_rows(const Fuse& p, const Loops& loops, const Divisor& length) {
  using Result = typename P::Result;
  const int lane = threadIdx.x % kWarp, member = threadIdx.x / kWarp % loops.team;
  // Threads past the end repeat the last row.
  const i64 tile = thread_index() / kWarp >> (__ffs(loops.team) - 1);
  const auto [row, entry] = length.split(lesser(tile * kWarp + lane, p.rows * length.value - 1));
  AtRow<P> at{p.columns.of_row(row), p.outputs.of_row(row),
              p.scalars.template of_row<typename P::E>(row), entry, length.value};
  await_earlier_kernel();
  for_each_job<P>(loops, member, [&]<class Shape>(Shape, Share share) {
    for_each_unit<Shape>(share, [&](Record record) { Shape::evaluate(at, record); });
  });
  if constexpr (P::kIsWeighted) {
    Result sum = at.total.value();
    __shared__ Result sums[JF_THREADS];
    if (loops.team > 1) sums[threadIdx.x] = sum, __syncthreads();
    if (member > 0) return;
    JF_NO_UNROLL
    for (int other = 1; other < loops.team; ++other) sum = sum + sums[threadIdx.x + other * kWarp];
    at.outputs[0].set(entry, sum);
  }
}

}  // namespace jf
