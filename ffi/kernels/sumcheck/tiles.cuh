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

  // A warp makes every `step`th column of one of the round's tiles. It loads each while it works on
  // the one before.
  __device__ __forceinline__ static void bind(const Sumcheck& p, i64 row, int round, u32 tile,
                                              int first, int step) {
    const int lane = threadIdx.x % kWarp, count = p.columns.count;
    const u32 read = min(tile * kWarp + lane, (1u << p.pair_bits(round)) - 1);
    const E factor = distance(p, row, round - 1);
    const bool starts_late = first_point(p, row, round) == 2;
    u32* to = pair(p, row, round, tile * kWarp + lane);
    const auto write = [&]<class T>(int c, const Quads<T>& x, bool is_line) {
      const E low = x.at(0) + (is_line ? x.at(1) : x.at(1) - x.at(0)) * factor;
      const E high = x.at(2) + (is_line ? x.at(3) : x.at(3) - x.at(2)) * factor;
      const E slope = high - low, start = starts_late ? high + slope : high;
      __syncwarp();  // other lanes have read what this one overwrites
      JF_UNROLL
      for (int w = 0; w < E::kWords; ++w)
        *reinterpret_cast<uint2*>(to + c * kColumnWords + w * kEntries) = {start.word(w),
                                                                           slope.word(w)};
    };
    if (first >= count) return;
    if (round > 1) {
      const u32* from = pair(p, row, round - 1, 2 * read);
      const auto load = [&](int c) {
        return Quads<E>([&](int w) {
          const u32* words = from + c * kColumnWords + w * kEntries;
          if (c + kAhead * step < count) prefetch(words + kAhead * step * kColumnWords);
          return __ldcs(reinterpret_cast<const uint4*>(words));
        });
      };
      Quads<E> next = load(first);
      JF_NO_UNROLL
      for (int c = first; c < count; c += step) {
        const Quads<E> own = next;
        if (c + step < count) next = load(c + step);
        write(c, own, true);
      }
      return;
    }
    const Planes* given = p.columns.of_row(row);
    JF_NO_UNROLL
    for (int c = first; c < count; c += kAtOnce * step) {
      Quads<F> lowest[kAtOnce];
      bool is_base[kAtOnce];
      JF_UNROLL
      for (int k = 0; k < kAtOnce; ++k) {
        const Planes& column = given[c + k * step < count ? c + k * step : c];
        is_base[k] = !column.plane[E::kWords - 1];
        lowest[k] = Quads<F>([&](int w) { return quad_of(column.plane[w], read, p); });
      }
      bool all_base = true;
      JF_UNROLL
      for (int k = 0; k < kAtOnce; ++k) {
        if (c + k * step < count && is_base[k]) write(c + k * step, lowest[k], false);
        all_base &= is_base[k];
      }
      JF_NO_UNROLL
      for (int k = c; !all_base && k < min(count, c + kAtOnce * step); k += step) {
        if (given[k].plane[E::kWords - 1])
          write(k, Quads<E>([&](int w) { return quad_of(given[k].plane[w], read, p); }), false);
      }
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
  using F = typename E::Base;
  static constexpr int kAhead = 2, kAtOnce = 4;

  // Four neighbouring entries.
  template <class T>
  struct Quads {
    uint4 planes[T::kWords];

    Quads() = default;
    template <class Load>
    __device__ __forceinline__ explicit Quads(Load load) {
      JF_UNROLL
      for (int w = 0; w < T::kWords; ++w) planes[w] = load(w);
    }
    __device__ __forceinline__ T at(int i) const {
      return T::from_words([&](int w) {
        return i == 0 ? planes[w].x : i == 1 ? planes[w].y : i == 2 ? planes[w].z : planes[w].w;
      });
    }
  };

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

}  // namespace jf
