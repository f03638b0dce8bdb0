// One thread's pair in the columns of a wide sumcheck: the given ones, or those that are bound.
#pragma once

#include "kernels/sumcheck/tiles.cuh"
#include "kernels/sumcheck/values.cuh"

namespace jf {

template <class E>
struct GivenPair {
  using Varying = typename E::Base;
  template <class T>
  using Column = T;

  const Planes* columns;
  u32 length, pair;

  // Of the table whose first column is `First`, or with -1 a column that is listed by itself.
  template <class T, int First>
  __device__ __forceinline__ Values<T, 1> read(u32 index) const {
    const auto entry = [&](int i) {
      return T::from_words([&](int w) {
        const u32* plane = read_pointer(columns[First < 0 ? index : First].plane + w);
        const u32* first =
            First < 0 ? plane + 2 * pair : stepped(plane + 2 * pair, index, 4 * length);
        const u32 is_there = 2 * pair + i < length && (w < Varying::kWords || plane);
        u32 word = 0;
        asm("{.reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc.u32 %0, [%1];}"
            : "+r"(word)
            : "l"(first + i), "r"(is_there));
        return word;
      });
    };
    return {entry(0), entry(1)};
  }
};

template <class E>
struct BoundPair {
  using Varying = E;
  template <class T>
  using Column = E;

  const u32* first;

  template <class, int First>
  __device__ __forceinline__ Values<E, 1> read(u32 index) const {
    const u32* column = global(first) + u64(index + max(First, 0)) * Tiles<E>::kColumnWords;
    uint2 words[E::kWords];
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w)
      words[w] = *reinterpret_cast<const uint2*>(column + w * Tiles<E>::kEntries);
    return {E::from_words([&](int w) { return words[w].x; }),
            E::from_words([&](int w) { return words[w].y; })};
  }
};

// The lists of jaxfield/programs/lists.py. Each entry is a 16-byte piece.
template <class T, class Source>
struct Lists {
  using F = typename T::Base;
  using Value = typename Source::template Column<T>;

  // (count, constant), and then that many (column, coefficient) in twos. A count with its top bit
  // set is one column instead.
  __device__ __noinline__ static Values<Value, 1> linear(Source source, const u32* list) {
    const Record head{list};
    if (head[0] >> 31) return source.template read<T, -1>(head[0] << 1 >> 1) + constant<F>(head, 1);
    Accumulator<Value, F> sums[2];
    JF_NO_UNROLL
    for (const u32* end = list + 4 * head[0]; list < end; list += 8) {
      const Record first{list + 4}, second{list + 8};
      const auto a = source.template read<T, -1>(first[0]),
                 b = source.template read<T, -1>(second[0]);
      JF_UNROLL
      for (int t = 0; t < 2; ++t)
        sums[t].add({a.at[t], b.at[t]}, {constant<F>(first, 1), constant<F>(second, 1)});
    }
    return Values<Value, 1>{sums[0].value(), sums[1].value()} + constant<F>(head, 1);
  }

  // (count, a linear list), and then that many pairs of linear lists to multiply.
  __device__ __noinline__ static Values<Value, 2> quadratic(Source source, const u32* words,
                                                            const u32* list) {
    const Record head{list};
    Values<Value, 2> sum = up_to<2>(linear(source, words + head[1]));
    JF_NO_UNROLL
    for (const u32* end = list + 4 * head[0]; list < end; list += 4) {
      const Record pair{list + 4};
      sum = sum + product(linear(source, words + pair[0]), linear(source, words + pair[1]));
    }
    return sum;
  }
};

}  // namespace jf
