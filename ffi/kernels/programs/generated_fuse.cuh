// The elementwise kernel around a generated program.
#pragma once

#include "kernels/programs/generated.cuh"

namespace jf {

template <class P>
__device__ __forceinline__ void fuse(const Fuse& p, const Divisor& blocks_per_row) {
  __shared__ BlockTables<P> tables;
  __shared__ Planes outputs[P::kOutputs];
  const auto [row, first_block] = blocks_per_row.split(blockIdx.x);
  await_earlier_kernel();
  if (threadIdx.x < P::kOutputs) outputs[threadIdx.x] = p.outputs.of_row(row)[threadIdx.x];
  tables.fill(p.columns, p.scalars, row);
  const i64 first = first_block * kFusedItems * kBlock + threadIdx.x;
  const int left = lesser(p.columns.length - first, kFusedItems * kBlock);
  // With few planes, one entry would leave too few loads in flight.
  constexpr int kAtOnce = P::kUnrolls && P::kColumnWords <= 4 ? kFusedItems : 1;
#pragma unroll(P::kUnrolls ? kFusedItems : 1)
  for (int item = 0; item < kFusedItems; item += kAtOnce) {
    if (item * kBlock >= left) return;
    typename P::E entries[kAtOnce][P::kColumns];
    JF_UNROLL
    for (int k = 0; k < kAtOnce; ++k) {
      const int offset = k == 0 || (item + k) * kBlock < left ? (item + k) * kBlock : 0;
      for_each_index<P::kColumns>([&](auto c) {
        const auto word = [&](int w) {
          return __ldg(tables.columns[c.kValue].plane[w] + first + offset);
        };
        entries[k][c.kValue] = embed<typename P::E>(ColumnType<P, c.kValue>::from_words(word));
      });
    }
    JF_UNROLL
    for (int k = 0; k < kAtOnce; ++k) {
      if ((item + k) * kBlock >= left) return;
      const auto column = [&](auto c) {
        return restricted<ColumnType<P, c.kValue>>(entries[k][c.kValue]);
      };
      P::evaluate(column, tables.scalars, [&](int index, const auto& x) {
        JF_UNROLL
        for (int w = 0; w < x.kWords; ++w)
          global(outputs[index].plane[w] + first)[(item + k) * kBlock] = x.word(w);
      });
    }
  }
}

}  // namespace jf
