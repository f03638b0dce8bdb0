// Moving field elements between planes and SIMD lanes.
#pragma once

#include "field/element.h"
#include "field/planes.h"
#include "field/simd.h"

namespace jf {

using simd::kLanes;

// kLanes elements of E's field. Planes::get<Packed<E>> puts one element in every lane.
template <class E>
using Packed = typename E::template On<simd::Word>;

template <class P>
JF_INLINE P load(const Planes& from, i64 index) {
  return P::from_words([&](int w) { return simd::Word::load(from.plane[w] + index); });
}

// Reads at most `count` elements; the other lanes are zero.
template <class P>
JF_INLINE P load(const Planes& from, i64 index, i64 count) {
  return P::from_words([&](int w) { return simd::Word::load(from.plane[w] + index, count); });
}

// Lane i is the element at indices[i] + offset.
template <class P>
JF_INLINE P gather(const Planes& from, const i64 (&indices)[kLanes], i64 offset = 0) {
  return P::from_words([&](int w) {
    const u32* plane = from.plane[w] + offset;
    return simd::Word::generate([&](int lane) { return plane[indices[lane]]; });
  });
}

template <class P>
JF_INLINE void scatter(const Planes& to, const i64 (&indices)[kLanes], i64 offset, const P& value) {
  for (int w = 0; w < P::kWords; ++w) {
    const simd::Word word = value.word(w);
    for (int lane = 0; lane < kLanes; ++lane) to.plane[w][indices[lane] + offset] = word.v[lane];
  }
}

// Lane i is the single element element_at(i).
template <class P, class ElementAt>
JF_INLINE P pack(ElementAt element_at) {
  return P::from_words([&](int w) {
    return simd::Word::generate([&](int lane) { return element_at(lane).word(w); });
  });
}

// Writes at most `count` elements.
template <class P>
JF_INLINE void store(const Planes& to, i64 index, const P& value, i64 count = kLanes) {
  JF_UNROLL
  for (int w = 0; w < P::kWords; ++w) value.word(w).store(to.plane[w] + index, count);
}

template <class P>
JF_INLINE auto lane_of(const P& packed, int lane) {
  return P::template On<u32>::from_words([&](int w) { return packed.word(w).v[lane]; });
}

template <auto Source, class P>
JF_INLINE P shuffle(const P& a, const P& b) {
  return P::from_words(
      [&](int w) { return simd::Word(simd::shuffle<Source>(a.word(w).v, b.word(w).v)); });
}

// The elements at even (Parity 0) or odd places of a followed by b.
template <int Parity, class P>
JF_INLINE P every_other(const P& a, const P& b) {
  return shuffle<[](int i) { return 2 * i + Parity; }>(a, b);
}

template <int Distance = kLanes / 2, class P, class Combine>
JF_INLINE auto reduce_lanes(const P& x, Combine combine) {
  if constexpr (Distance == 0) {
    return lane_of(x, 0);
  } else {
    return reduce_lanes<Distance / 2>(combine(x, shuffle<[](int i) { return i ^ Distance; }>(x, x)),
                                      combine);
  }
}

template <class P>
JF_INLINE auto sum_of_lanes(const P& x) {
  return reduce_lanes(x, [](const P& a, const P& b) { return a + b; });
}

}  // namespace jf
