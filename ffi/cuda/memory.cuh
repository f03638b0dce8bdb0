// Moving field elements four at a time, and between the lanes of a warp.
#pragma once

#include <cstdint>

#include "field/element.h"
#include "field/planes.h"

namespace jf {

inline bool is_aligned(const Planes& planes) {
  for (const u32* plane : planes.plane) {
    if (reinterpret_cast<uintptr_t>(plane) % sizeof(uint4) != 0) return false;
  }
  return true;
}

// True if every row starts on a 16-byte boundary.
inline bool rows_are_aligned(const Rows& rows) { return rows.length % 4 == 0 && is_aligned(rows); }

// Data read once is marked for early eviction, which leaves the caches to data that is read again.
enum class Reuse { kOnce, kOften };

template <Reuse R, class T>
__device__ __forceinline__ T read(const T* address) {
  return R == Reuse::kOnce ? __ldcs(address) : __ldg(address);
}

__device__ __forceinline__ u32 component(const uint4& v, int j) {
  return j == 0 ? v.x : j == 1 ? v.y : j == 2 ? v.z : v.w;
}

// The four elements of a line that one thread of a team handles. In aligned lines they are
// neighbours and move as one 16-byte access; in others they lie a team apart. Either way the
// team's accesses coalesce.
template <bool Aligned, class Index = i64>
struct Quad {
  Index first, step;

  __device__ Quad(Index thread, Index team) : first(Aligned ? 4 * thread : thread), step(team) {}

  // Reads the line at `start`. Elements from `length` on are `fill`.
  template <Reuse R, class E>
  __device__ __forceinline__ void load(E (&out)[4], const Planes& from, i64 start, Index length,
                                       const E& fill) const {
    uint4 vectors[E::kWords];
    if constexpr (Aligned) {
      JF_UNROLL
      for (int w = 0; w < E::kWords; ++w) {
        const u32 word = fill.word(w);
        vectors[w] = {word, word, word, word};
        if (first < length) {
          vectors[w] = read<R>(reinterpret_cast<const uint4*>(from.plane[w] + start + first));
        }
      }
    }
    JF_UNROLL
    for (int j = 0; j < 4; ++j) {
      const Index at = first + j * step;
      out[j] = E::from_words([&](int w) {
        if constexpr (Aligned) return component(vectors[w], j);
        return at < length ? __ldg(from.plane[w] + start + at) : fill.word(w);
      });
    }
  }

  // Starts these elements on their way to the L2 cache, which takes no registers.
  template <class E>
  __device__ __forceinline__ void prefetch(const Planes& from, i64 start, Index length) const {
    const Index at = Aligned ? first : first + 3 * (first & (step - 1));
    if (at >= length) return;
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(from.plane[w] + start + at));
    }
  }

  template <class E>
  __device__ __forceinline__ void store(const E (&values)[4], const Planes& to, i64 start,
                                        Index length) const {
    if constexpr (Aligned) {
      if (first >= length) return;
      JF_UNROLL
      for (int w = 0; w < E::kWords; ++w) {
        *reinterpret_cast<uint4*>(to.plane[w] + start + first) = {
            values[0].word(w), values[1].word(w), values[2].word(w), values[3].word(w)};
      }
    } else {
      JF_UNROLL
      for (int j = 0; j < 4; ++j) {
        if (first + j * step < length) to.set(start + first + j * step, values[j]);
      }
    }
  }
};

template <class E>
__device__ __forceinline__ E shuffle_up(const E& x, int distance) {
  return E::from_words([&](int w) { return __shfl_up_sync(~0u, x.word(w), distance); });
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
