// The bound columns of a wide sumcheck on a GPU, as [tile, column, word, 32 pairs]. A binding makes
// one tile of two, and writes it over the first. A pair is kept as a line: its value at the round's
// first point, and its slope.
#pragma once

#include "kernels/sumcheck/round.h"
#include "runtime/threads.cuh"

namespace jf {

template <class E>
struct Tiles {
  static constexpr int kEntries = 2 * kWarp, kColumnWords = E::kWords * kEntries;

  JF_INLINE static i64 count(const Sumcheck& p, int round) {
    return ceil_div(i64(1) << p.pair_bits(round), kWarp);
  }

  // A later round than the first knows (1 - z) q(0) + z q(1), and so leaves out q(0), or if z is 1
  // both.
  __device__ __forceinline__ static int first_point(const Sumcheck& p, i64 row, int round) {
    if (round == 0 || !p.has_eq()) return round > 0;
    return mask_equal(p.eq_point.get<E>(p.eq_point.start(row) + p.pair_bits(round)), E::one()) ? 2
                                                                                               : 1;
  }

  // From the round's first point to its challenge.
  __device__ __forceinline__ static E distance(const Sumcheck& p, i64 row, int round) {
    const int first = first_point(p, row, round);
    return p.challenge<E>(row, round) -
           select(first ? ~0u : 0, select(first == 2 ? ~0u : 0, E::integer(2), E::one()),
                  E::zero());
  }

  // Where a pair's first word lies in a later round than the first.
  __device__ __forceinline__ static u32* pair(const Sumcheck& p, i64 row, int round, u32 pair) {
    const i64 place = i64(pair / kWarp) << (round - 1);
    return global(p.bound.plane[0]) + row * p.bound.length +
           place * p.columns.count * kColumnWords + pair % kWarp * 2;
  }

  // A warp makes every `step`th column of one of the round's tiles.
  __device__ __forceinline__ static void bind(const Sumcheck& p, i64 row, int round, u32 tile,
                                              int first, int step) {
    const u32 own = tile * kWarp + threadIdx.x % kWarp;
    const u32 read = min(own, (1u << p.pair_bits(round)) - 1);
    const E factor = distance(p, row, round - 1);
    const bool starts_late = first_point(p, row, round) == 2;
    const Planes* given = p.columns.of_row(row);
    const u32* from = pair(p, row, max(round - 1, 1), 2 * read);
    u32* to = pair(p, row, round, own);
    JF_NO_UNROLL
    for (int c = first; c < p.columns.count; c += step) {
      const int coming = min(c + kAhead * step, p.columns.count - 1);
      uint4 quads[E::kWords];
      const auto bound = [&]<class T>(T) {
        const auto side = [&](u32 uint4::* first, u32 uint4::* second) {
          const T a = T::from_words([&](int w) { return quads[w].*first; });
          const T b = T::from_words([&](int w) { return quads[w].*second; });
          return a + (round == 1 ? b - a : b) * factor;
        };
        return Pair<E>{side(&uint4::x, &uint4::y), side(&uint4::z, &uint4::w)};
      };
      const bool is_base = round == 1 && !given[c].plane[E::kWords - 1];
      const auto read_given = [&](int first_word, int end) {
        JF_UNROLL
        for (int w = first_word; w < end; ++w) quads[w] = quad_of(given[c].plane[w], read, p);
      };
      if (round == 1) {
        prefetch(given[coming].plane[0] + lesser(4 * i64(read), p.columns.length - 1));
        read_given(0, E::Base::kWords);
        if (!is_base) read_given(E::Base::kWords, E::kWords);
      } else {
        JF_UNROLL
        for (int w = 0; w < E::kWords; ++w) {
          quads[w] = __ldcs(reinterpret_cast<const uint4*>(from + c * kColumnWords + w * kEntries));
          prefetch(from + coming * kColumnWords + w * kEntries);
        }
      }
      const Pair<E> x = is_base ? bound(typename E::Base()) : bound(E());
      const E slope = x.high - x.low, start = starts_late ? x.high + slope : x.high;
      __syncwarp();  // other lanes have read what this one overwrites
      JF_UNROLL
      for (int w = 0; w < E::kWords; ++w)
        *reinterpret_cast<uint2*>(to + c * kColumnWords + w * kEntries) = {start.word(w),
                                                                           slope.word(w)};
    }
  }

  // Starts a share of a tile of the given columns on its way to the L2 cache.
  __device__ __forceinline__ static void prefetch_given(const Sumcheck& p, i64 row, u32 tile,
                                                        int member, int team) {
    const i64 entry = lesser(i64(tile) * kEntries + threadIdx.x % 2 * kWarp, p.columns.length - 1);
    for (int c = (member * kWarp + threadIdx.x % kWarp) / 2; c < p.columns.count;
         c += team * kWarp / 2)
      prefetch(p.columns.of_row(row)[c].plane[0] + entry);
  }

 private:
  static constexpr int kAhead = 2;

  __device__ __forceinline__ static void prefetch(const u32* word) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(word));
  }

  __device__ __forceinline__ static uint4 quad_of(const u32* plane, u32 quad, const Sumcheck& p) {
    const u32* first = global(plane) + 4 * i64(quad);
    const i64 left = p.columns.length - 4 * i64(quad);
    if (left >= 4 && reinterpret_cast<u64>(first) % 16 == 0)
      return __ldcs(reinterpret_cast<const uint4*>(first));
    return {left > 0 ? first[0] : 0, left > 1 ? first[1] : 0, left > 2 ? first[2] : 0,
            left > 3 ? first[3] : 0};
  }
};

// Whether a round's kernel binds its own tiles, which it can if their team is within one block.
JF_INLINE bool round_binds(const Loops& loops) { return loops.team * kWarp <= kBlock; }

}  // namespace jf
