// What the threads of a kernel do together. NVRTC reads this too, so it has no standard header.
#pragma once

#include "field/element.h"

namespace jf {

constexpr int kWarp = 32;
constexpr int kBlock = 256;

__device__ __forceinline__ i64 thread_index() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }

// Pointers that were read from memory are not known to be global, which slows their accesses.
template <class T>
__device__ __forceinline__ T* global(T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

// See Grid::starting_early.
__device__ __forceinline__ void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ __forceinline__ void await_earlier_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Starts `words` words on their way to the L2 cache, on cards that can do so in one instruction.
__device__ __forceinline__ void prefetch_block(const u32* first, int words) {
#if __CUDA_ARCH__ >= 900
  if (words < 8) return;
  const u64 aligned = (reinterpret_cast<u64>(first) + 15) & ~u64(15);
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(aligned),
               "r"((words - 3) / 4 * 16));
#endif
}

template <class E>
__device__ __forceinline__ E shuffle(const E& x, int from_lane) {
  return E::from_words([&](int w) { return __shfl_sync(~0u, x.word(w), from_lane); });
}

template <class E>
__device__ __forceinline__ E shuffle_up(const E& x, int distance) {
  return E::from_words([&](int w) { return __shfl_up_sync(~0u, x.word(w), distance); });
}

// The inclusive scan over the lanes of a warp, which starts afresh at the lanes in `restarts`.
template <class E, class Combine>
__device__ __forceinline__ E warp_scan(E x, u32 restarts, Combine combine) {
  const int lane = threadIdx.x % 32;
  const int reach = lane - (31 - __clz((restarts | 1) & ~0u >> (31 - lane)));
#pragma unroll 1
  for (int distance = 1; distance < 32; distance *= 2) {
    const E earlier = shuffle_up(x, distance);
    if (distance <= reach) x = combine(earlier, x);
  }
  return x;
}

// Gives every lane the total of its group of neighbouring `lanes`, a power of two. The whole warp
// must call it.
template <class E, class Combine>
__device__ __forceinline__ E warp_reduce(E x, int lanes, Combine combine) {
#pragma unroll 1
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    x = combine(x, E::from_words([&](int w) { return __shfl_xor_sync(~0u, x.word(w), distance); }));
  }
  return x;
}

// The same for sums, where a team of more than a warp must be the whole block.
template <class E>
__device__ __forceinline__ E team_sum(E x, int team) {
  const auto add = [](const E& a, const E& b) { return a + b; };
  x = warp_reduce(x, min(team, 32), add);
  if (team > 32) {
    __shared__ E of_warp[32];
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = x;
    __syncthreads();
    x = warp_reduce(of_warp[threadIdx.x & (team / 32 - 1)], team / 32, add);
    __syncthreads();
  }
  return x;
}

}  // namespace jf
