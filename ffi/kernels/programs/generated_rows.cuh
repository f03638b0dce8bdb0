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
  __device__ __forceinline__ T column(Place place) const {
    const int stride = 4 * int(length);
    const u32 shifted = u32(entry) + Shift;
    const u32 row = Shift == 0 ? entry : shifted % u32(length);
    return T::from_words([&](int w) {
      const char* origin = read_pointer(columns[First].plane + w) + 4 * row - i64(First) * stride;
      return read_word(place.in(origin, stride));
    });
  }

  template <class T>
  __device__ __forceinline__ T listed(Place place) const {
    return T::from_words(
        [&](int w) { return read_word(read_pointer(place.in(columns)->plane + w) + 4 * entry); });
  }

  template <class T>
  __device__ __forceinline__ T scalar(Place place) const {
    return read_scalar<T>(place.in(scalars));
  }

  template <class T, class Value>
  __device__ __forceinline__ void output(Place place, const Value& x) {
    if constexpr (P::kIsWeighted) {
      total.add(x, scalar<T>(place));
    } else {
      store(place, embed<T>(x));
    }
  }

  template <class T>
  __device__ __forceinline__ void store(Place place, const T& x) const {
    JF_UNROLL
    for (int w = 0; w < T::kWords; ++w)
      __stwb(reinterpret_cast<u32*>(read_pointer(place.in(outputs)->plane + w)) + entry, x.word(w));
  }
};

template <class Shape, class P>
__device__ __noinline__ auto run_job(AtRow<P> at, Record record, int units) {
  at.total = {};
  JF_NO_UNROLL
  do {
    Shape::evaluate(at, record);
    record.words += Shape::kRecord;
  } while (--units);
  return at.total.value();
}

template <class P>
__device__ __forceinline__ void map_rows(const Fuse& p, const Loops& loops, const Divisor& length) {
  using Result = typename P::Result;
  const int lane = threadIdx.x % kWarp, member = threadIdx.x / kWarp % loops.team;
  // Threads past the end repeat the last row.
  const i64 tile = thread_index() / kWarp >> (__ffs(loops.team) - 1);
  const auto [row, entry] = length.split(lesser(tile * kWarp + lane, p.rows * length.value - 1));
  const AtRow<P> at{p.columns.of_row(row), p.outputs.of_row(row),
                    p.scalars.template of_row<typename P::E>(row), entry, length.value};
  await_earlier_kernel();
  Result sum = Result::zero();
  for_each_job<P>(loops, member, [&]<class Shape>(Shape, Record record, int units) {
    sum = sum + run_job<Shape>(at, record, units);
  });
  if constexpr (P::kIsWeighted) {
    __shared__ Result sums[P::kThreads];
    if (loops.team > 1) sums[threadIdx.x] = sum, __syncthreads();
    if (member > 0) return;
    for (int other = 1; other < loops.team; ++other) sum = sum + sums[threadIdx.x + other * kWarp];
    at.outputs[0].set(entry, sum);
  }
}

}  // namespace jf
