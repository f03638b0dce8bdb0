// What the kernels around a small program share. jaxfield/programs/cuda_source.py writes a struct
// with
//   E, the extension;  Set;  kColumns, kScalars, kPoints, kHasEq, kUnrolls;
//   kExtensionColumns, a bit for each column in the extension;
//   evaluate(column, scalars, output), where column(Index<c>()) is column c's value.
// It defines JF_PER_COLUMN, which inlines the work on each column only if there are few.
#pragma once

#include "field/fields.h"
#include "kernels/programs/arithmetic.h"
#include "kernels/programs/program.h"
#include "runtime/threads.cuh"

namespace jf {

template <class P, int C, bool Bound = false>
using ColumnType =
    Element<typename P::E::Prime, (Bound || P::kExtensionColumns >> C & 1) ? P::E::kDegree : 1>;

// What all threads of a block read often.
template <class P>
struct BlockTables {
  using E = typename P::E;
  Planes columns[P::kColumns];
  E scalars[P::kScalars];

  __device__ __forceinline__ void fill(const Columns& from, const Scalars& given, i64 row) {
    if (threadIdx.x < P::kColumns) columns[threadIdx.x] = from.of_row(row)[threadIdx.x];
    JF_NO_UNROLL
    for (int i = threadIdx.x; i < P::kScalars; i += kBlock)
      scalars[i] = given.of_row<E>(row)[i].template as<E>();
    __syncthreads();
  }
};

constexpr int kFusedItems = 4;  // of a thread of an elementwise kernel

}  // namespace jf
