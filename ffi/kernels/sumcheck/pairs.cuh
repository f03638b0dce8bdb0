// One thread's pair in the columns of a wide sumcheck, as a line: its first value and its slope.
#pragma once

#include "kernels/sumcheck/tiles.cuh"
#include "kernels/sumcheck/values.cuh"

namespace jf {

template <class E, bool HasOneTable>
struct GivenPair {
  static constexpr int kListsFirst = HasOneTable ? 0 : -1, kListSteps = 4;
  using Varying = typename E::Base;
  template <class T>
  using Column = T;

  const Planes* columns;
  u32 length, pair;

  // Of the table whose first column is `First`, or with -1 a column that is listed by itself.
  template <class T, int First>
  __device__ __forceinline__ Pair<T> read(u32 index) const {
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

  // Of what `read` gave, or of a linear form in that.
  template <class T>
  __device__ __forceinline__ static T slope(const Pair<T>& x) {
    return x.high - x.low;
  }
};

template <class E>
struct BoundPair {
  static constexpr int kListsFirst = 0, kListSteps = 1;
  using Varying = E;
  template <class T>
  using Column = E;

  const u32* first;

  template <class, int First>
  __device__ __forceinline__ Pair<E> read(u32 index) const {
    const u32* column = global(first) + u64(index + max(First, 0)) * Tiles<E>::kColumnWords;
    uint2 words[E::kWords];
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w)
      words[w] = *reinterpret_cast<const uint2*>(column + w * Tiles<E>::kEntries);
    return {E::from_words([&](int w) { return words[w].x; }),
            E::from_words([&](int w) { return words[w].y; })};
  }

  __device__ __forceinline__ static E slope(const Pair<E>& x) { return x.high; }
};

// A list of jaxfield/programs/lists.py, without its constant. Each entry is a 16-byte piece: first
// (count, constant), and then that many (column, coefficient) in twos. A count with its top bit
// set is one column instead.
template <class T, class Source>
__device__ __noinline__ Pair<T> sum_of_list(Source source, const u32* list, int count) {
  using F = typename T::Base;
  Accumulator<T, F> low, high;
#pragma unroll(Source::kListSteps)
  for (int left = count / 2; left > 0; --left, list += 8) {
    const Record first{list + 4}, second{list + 8};
    const F factors[] = {constant<F>(first, 1), constant<F>(second, 1)};
    const auto a = source.template read<T, Source::kListsFirst>(first[0]);
    const auto b = source.template read<T, Source::kListsFirst>(second[0]);
    low.add({a.low, b.low}, factors), high.add({a.high, b.high}, factors);
  }
  return {low.value(), high.value()};
}

// The pair at N points and at infinity, or with an N of 0 at `offset` past its first point.
template <class E, class Source, int N>
struct PairValues {
  using F = typename E::Base;
  using Varying = typename Source::Varying;

  Source source;
  const u32* lists;
  F offset;

  template <class T, int First, int Shift = 0>
  __device__ __forceinline__ auto column(u32 index) const {
    return evaluated(source.template read<T, First>(index));
  }

  template <class T>
  __device__ __forceinline__ auto listed(u32 index) const {
    return column<T, -1>(index);
  }

  template <class Given>
  __device__ __forceinline__ auto linear(u32 list) const {
    using T = typename Source::template Column<Given>;
    const Record head{lists + list};
    const Pair<T> x = head[0] >> 31
                          ? source.template read<T, Source::kListsFirst>(head[0] << 1 >> 1)
                          : sum_of_list<T>(source, lists + list, head[0]);
    return evaluated(x) + constant<F>(head, 1);
  }

  // (count, a linear list), and then that many pairs of linear lists to multiply.
  template <class T>
  __device__ __forceinline__ auto quadratic(u32 list) const {
    return sum_of_products<typename Source::template Column<T>>(*this, lists + list);
  }

 private:
  template <class T>
  __device__ __noinline__ static auto sum_of_products(PairValues own, const u32* list) {
    const Record head{list};
    const auto rest = own.linear<T>(head[1]);
    decltype(product(rest, rest)) sum{};
    JF_NO_UNROLL
    for (int left = head[0]; left > 0; --left, list += 4) {
      const Record pair{list + 4};
      sum = sum + product(own.linear<T>(pair[0]), own.linear<T>(pair[1]));
    }
    return sum + rest;
  }

  template <class T>
  __device__ __forceinline__ auto evaluated(const Pair<T>& x) const {
    if constexpr (N > 0) {
      return line<N>(x.low, Source::slope(x));
    } else {
      return x.low + Source::slope(x) * offset;
    }
  }
};

}  // namespace jf
