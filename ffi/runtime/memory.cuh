// Moving field elements in 16-byte pieces.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstdint>

#include "field/element.h"
#include "field/planes.h"
#include "runtime/threads.cuh"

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
  return R == Reuse::kOnce ? __ldcs(address) : *address;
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
        return at < length ? from.plane[w][start + at] : fill.word(w);
      });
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

// A team of threads moves `Words` words between 16-byte aligned shared memory and a buffer that has
// `available` left. Whole aligned blocks go in 16-byte pieces.
template <int Words, int Team>
struct BlockMover {
  int thread;

  // Starts the copy, which passes through no register. Missing words become zero.
  __device__ __forceinline__ void start_loading(u32* to, const u32* from, i64 available) const {
    if (is_whole(from, available)) {
      each_vector([&](int i) { __pipeline_memcpy_async(to + i, from + i, sizeof(uint4)); });
    } else {
#pragma unroll 4
      for (int i = thread; i < Words; i += Team) to[i] = i < available ? from[i] : 0;
    }
  }
  // Waits for this thread's part only.
  __device__ __forceinline__ void finish_loading() const {
    __pipeline_commit();
    __pipeline_wait_prior(0);
  }

  __device__ __forceinline__ void store(u32* to, const u32* from, i64 available) const {
    if (is_whole(to, available)) {
      each_vector([&](int i) {
        *reinterpret_cast<uint4*>(to + i) = *reinterpret_cast<const uint4*>(from + i);
      });
    } else {
#pragma unroll 1
      for (int i = thread; i < lesser(Words, available); i += Team) to[i] = from[i];
    }
  }

 private:
  __device__ static bool is_whole(const u32* buffer, i64 available) {
    return available >= Words && reinterpret_cast<uintptr_t>(buffer) % sizeof(uint4) == 0;
  }
  template <class Move>
  __device__ __forceinline__ void each_vector(Move move) const {
    JF_UNROLL
    for (int first = 0; first < Words; first += 4 * Team) {
      if (first + 4 * Team <= Words || first + 4 * thread < Words) move(first + 4 * thread);
    }
  }
};

}  // namespace jf
