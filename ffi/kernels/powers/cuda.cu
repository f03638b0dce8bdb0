#include "kernels/powers/work.h"
#include "runtime/launch.cuh"
#include "runtime/memory.cuh"

namespace jf {
namespace {

constexpr int kThreads = 128;

// A thread makes `Items` neighbours of the flattened output, each from the one before. They leave
// through shared memory, where an odd `Items` keeps the threads on different banks.
template <class E, int Items>
__global__ void __launch_bounds__(kThreads)
    short_powers(const __grid_constant__ ShortPowers p, Divisor length) {
  __shared__ alignas(uint4) u32 tile[E::kWords][Items * kThreads];
  const i64 first = i64(blockIdx.x) * Items * kThreads;
  const auto base_of = [&](i64 row) { return p.x.get<E>(lesser(row, p.rows - 1)); };
  auto [row, column] = length.split(first + threadIdx.x * Items);
  E x = base_of(row), entry = power(x, column);
  int left = length.value - column;
#pragma unroll 1
  for (int k = 0; k < Items; ++k) {
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w) tile[w][threadIdx.x * Items + k] = entry.word(w);
    entry = entry * x;
    if (--left == 0) x = base_of(++row), entry = E::one(), left = length.value;
  }
  __syncthreads();
  const BlockMover<Items * kThreads, kThreads> mover{int(threadIdx.x)};
  JF_UNROLL
  for (int w = 0; w < E::kWords; ++w)
    mover.store(p.out.plane[w] + first, tile[w], p.rows * length.value - first);
}

}  // namespace

void run(Device& device, const ShortPowers& p) {
  with_field(p.field, [&]<class E>(E) {
    constexpr int kItems = E::kWords > 4 ? 11 : E::kWords == 4 ? 19 : 31;
    launch(device, short_powers<E, kItems>,
           grid_of(ceil_div(p.rows * p.out.length, kItems), kThreads), p, Divisor(p.out.length));
  });
}

}  // namespace jf
