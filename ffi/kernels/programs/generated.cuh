// What the kernels around a generated program share. jaxfield/programs/cuda_source.py writes a
// struct with
//   E, the extension;  Set;  kColumns, kBaseScalars, kExtensionScalars, the numbers of columns and
//   scalars; kExtensionColumns, a bit for each column in the extension;  kPoints, kHasEq, kUnrolls;
//   evaluate(column, base, extension, output), where column(Index<c>()) is column c's value.
// It defines JF_PER_COLUMN, which inlines the work on each column only if there are few.
#pragma once

#include "field/fields.h"
#include "kernels/programs/program.h"
#include "runtime/threads.cuh"

namespace jf {

template <class P, int C, bool Bound = false>
using ColumnType =
    Element<typename P::E::Prime, (Bound || P::kExtensionColumns >> C & 1) ? P::E::kDegree : 1>;

template <class T, class E>
__device__ __forceinline__ T restricted(const E& x) {
  return T::from_words([&](int w) { return x.word(w); });
}

// What all threads of a block read often.
template <class P>
struct BlockTables {
  using E = typename P::E;
  Planes columns[P::kColumns];
  typename E::Base base[P::kBaseScalars + 1];
  E extension[P::kExtensionScalars + 1];

  __device__ __forceinline__ void fill(const Columns& from, const Scalars& scalars, i64 row) {
    if (threadIdx.x < P::kColumns) columns[threadIdx.x] = from.of_row(row)[threadIdx.x];
    JF_NO_UNROLL
    for (int i = threadIdx.x; i < P::kBaseScalars; i += kBlock)
      base[i] = scalars.of_row<E>(row)[i].template as<typename E::Base>();
    JF_NO_UNROLL
    for (int i = threadIdx.x; i < P::kExtensionScalars; i += kBlock)
      extension[i] = scalars.of_row<E>(row)[P::kBaseScalars + i].template as<E>();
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
