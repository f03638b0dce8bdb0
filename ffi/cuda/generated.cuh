// What the kernels around a generated program share. jaxfield/_native/generated.py writes a struct
// with
//   E, the extension;  Set;  kColumns, kNarrow, kWide, the numbers of columns and parameters;
//   kWideColumns, a bit for each column in the extension;  kPoints, kHasEq, kUnrolls;
//   evaluate(column, narrow, wide, output), where column(Index<c>()) is column c's value.
// It defines JF_PER_COLUMN, which inlines the work on each column only if there are few.
#pragma once

#include "cuda/threads.cuh"
#include "field/fields.h"
#include "field/program.h"

namespace jf {

template <class P, int C, bool Bound = false>
using ColumnType =
    Element<typename P::E::Prime, (Bound || P::kWideColumns >> C & 1) ? P::E::kDegree : 1>;

template <class T, class E>
__device__ __forceinline__ T narrowed(const E& x) {
  return T::from_words([&](int w) { return x.word(w); });
}

// What all threads of a block read often.
template <class P>
struct BlockTables {
  using E = typename P::E;
  Planes columns[P::kColumns];
  typename E::Base narrow[P::kNarrow + 1];
  E wide[P::kWide + 1];

  __device__ __forceinline__ void fill(const Columns& from, const Parameters& parameters, i64 row) {
    if (threadIdx.x < P::kColumns) columns[threadIdx.x] = from.of_row(row)[threadIdx.x];
    JF_NO_UNROLL
    for (int i = threadIdx.x; i < P::kNarrow; i += kBlock)
      narrow[i] = parameters.of_row(row)[i].template as<typename E::Base>();
    JF_NO_UNROLL
    for (int i = threadIdx.x; i < P::kWide; i += kBlock)
      wide[i] = parameters.of_row(row)[P::kNarrow + i].template as<E>();
    __syncthreads();
  }
};

// Pointers that were read from memory are not known to be global, which slows their accesses.
template <class T>
__device__ __forceinline__ T* global(T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

constexpr int kFusedItems = 4;  // of a thread of an elementwise kernel

}  // namespace jf
