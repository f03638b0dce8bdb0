// The operations of field/lanes.h on a vector of lanes, as wide as the compiler's target allows.
#pragma once

#include <cstring>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "field/lanes.h"

namespace jf::simd {

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

using Vector32 = u32 __attribute__((vector_size(4 * kLanes)));
using Vector64 = u64 __attribute__((vector_size(4 * kLanes)));

// Lane i of the result is lane Source(i) of a followed by b.
template <auto Source, int... I>
JF_INLINE Vector32 shuffle(Vector32 a, Vector32 b, std::integer_sequence<int, I...>) {
  return __builtin_shufflevector(a, b, Source(I)...);
}
template <auto Source>
JF_INLINE Vector32 shuffle(Vector32 a, Vector32 b) {
  return shuffle<Source>(a, b, std::make_integer_sequence<int, kLanes>());
}

struct Word {
  Vector32 v;

  Word() = default;
  JF_INLINE Word(Vector32 lanes) : v(lanes) {}
  JF_INLINE explicit Word(u32 every_lane) : v(Vector32{} + every_lane) {}

  // Lane i is lane_at(i).
  template <class LaneAt>
  JF_INLINE static Word generate(LaneAt lane_at) {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return Vector32{u32(lane_at(I))...};
    }(std::make_integer_sequence<int, kLanes>());
  }
  JF_INLINE static Word iota() {
    return generate([](int lane) { return lane; });
  }

  JF_INLINE static Word load(const u32* from) {
    Word word;
    std::memcpy(&word.v, from, sizeof(v));
    return word;
  }
  JF_INLINE void store(u32* to) const { std::memcpy(to, &v, sizeof(v)); }

  // A store that bypasses the caches, to an aligned vector. end_streaming() must follow. Narrower
  // vectors would write part of a cache line.
  JF_INLINE void stream(u32* to) const {
#if defined(__AVX512F__)
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to), __m512i(v));
#else
    store(to);
#endif
  }

  // These touch only the first `count` words, which may be any number. Other lanes load as zero.
  JF_INLINE static Word load(const u32* from, i64 count) {
    if (count >= kLanes) return load(from);
    if (count <= 0) return Word(0u);  // a masked load from an unmapped page is very slow
#if defined(__AVX512F__)
    return Vector32(_mm512_maskz_loadu_epi32(first_lanes(count), from));
#elif defined(__AVX2__)
    return Vector32(_mm256_maskload_epi32(reinterpret_cast<const int*>(from), first_lanes(count)));
#else
    return generate([&](int lane) { return lane < count ? from[lane] : 0; });
#endif
  }
  JF_INLINE void store(u32* to, i64 count) const {
    if (count >= kLanes) return store(to);
    if (count <= 0) return;
#if defined(__AVX512F__)
    _mm512_mask_storeu_epi32(to, first_lanes(count), __m512i(v));
#else
    for (int lane = 0; lane < count; ++lane) to[lane] = v[lane];
#endif
  }

 private:
#if defined(__AVX512F__)
  JF_INLINE static __mmask16 first_lanes(i64 count) { return (1u << u32(count)) - 1; }
#elif defined(__AVX2__)
  JF_INLINE static __m256i first_lanes(i64 count) { return __m256i(iota().v < u32(count)); }
#endif
};

JF_INLINE Word operator+(Word a, Word b) { return a.v + b.v; }
JF_INLINE Word operator-(Word a, Word b) { return a.v - b.v; }
JF_INLINE Word operator*(Word a, Word b) { return a.v * b.v; }
JF_INLINE Word multiply_narrow_add(Word a, Word b, Word c) { return a * b + c; }
JF_INLINE Word operator&(Word a, Word b) { return a.v & b.v; }
JF_INLINE Word operator|(Word a, Word b) { return a.v | b.v; }
JF_INLINE Word operator^(Word a, Word b) { return a.v ^ b.v; }
JF_INLINE Word operator>>(Word a, int bits) { return a.v >> bits; }
JF_INLINE Word operator<<(Word a, int bits) { return a.v << bits; }
JF_INLINE Word mask_equal(Word a, Word b) { return Vector32(a.v == b.v); }
JF_INLINE Word mask_below(Word a, Word b) { return Vector32(a.v < b.v); }
JF_INLINE Word blend(Word mask, Word if_set, Word if_clear) {
  return (mask.v & if_set.v) | (~mask.v & if_clear.v);
}
JF_INLINE Word minimum(Word a, Word b) { return a.v < b.v ? a.v : b.v; }

// Bit i is set if lane i is not zero.
JF_INLINE u32 nonzero_lanes(Word x) {
#if defined(__AVX512F__)
  return _mm512_test_epi32_mask(__m512i(x.v), __m512i(x.v));
#elif defined(__AVX2__)
  return _mm256_movemask_ps(__m256(x.v != 0));
#else
  u32 bits = 0;
  for (int lane = 0; lane < kLanes; ++lane) bits |= u32(x.v[lane] != 0) << lane;
  return bits;
#endif
}

// Writes the lanes whose bits are set, one after another. It may write up to kLanes words.
JF_INLINE void store_chosen(u32* to, Word x, u32 bits) {
#if defined(__AVX512F__)
  Word(Vector32(_mm512_maskz_compress_epi32(bits, __m512i(x.v)))).store(to);
#else
  JF_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) *to = x.v[lane], to += bits >> lane & 1;
#endif
}

JF_INLINE void end_streaming() {
#if defined(__AVX512F__)
  _mm_sfence();
#endif
}

// Transposes a square of elements, `Width` words each, held one row to a vector. Zipping row i with
// row i + side/2 rotates the bits of (row, column) by one, so log2(side) rounds swap the two.
// With fewer rows than that, the vectors end up holding the columns one after another.
template <int Width, int Side = kLanes / Width>
JF_INLINE void transpose_square(Word (&rows)[Side]) {
  constexpr auto first_halves = [](int i) {
    return i / (2 * Width) * Width + i % Width + i / Width % 2 * kLanes;
  };
  constexpr auto second_halves = [](int i) { return decltype(first_halves)()(i) + kLanes / 2; };
  JF_UNROLL
  for (int round = 1; round < Side; round *= 2) {
    Word zipped[Side];
    JF_UNROLL
    for (int i = 0; i < Side / 2; ++i) {
      zipped[2 * i] = shuffle<first_halves>(rows[i].v, rows[i + Side / 2].v);
      zipped[2 * i + 1] = shuffle<second_halves>(rows[i].v, rows[i + Side / 2].v);
    }
    JF_UNROLL
    for (int i = 0; i < Side; ++i) rows[i] = zipped[i];
  }
}

// The even and the odd lanes are kept apart, as the widening multiply reads every other lane.
struct Wide {
  Vector64 even, odd;

  Wide() = default;
  JF_INLINE Wide(Vector64 even, Vector64 odd) : even(even), odd(odd) {}
  JF_INLINE explicit Wide(u64 every_lane) : even(Vector64{} + every_lane), odd(even) {}
};

JF_INLINE Wide operator+(Wide a, Wide b) { return {a.even + b.even, a.odd + b.odd}; }
JF_INLINE Wide operator-(Wide a, Wide b) { return {a.even - b.even, a.odd - b.odd}; }
JF_INLINE Wide operator&(Wide a, Wide b) { return {a.even & b.even, a.odd & b.odd}; }
JF_INLINE Wide operator^(Wide a, Wide b) { return {a.even ^ b.even, a.odd ^ b.odd}; }
JF_INLINE Wide operator>>(Wide a, int bits) { return {a.even >> bits, a.odd >> bits}; }
JF_INLINE Wide operator<<(Wide a, int bits) { return {a.even << bits, a.odd << bits}; }

// Where a < b, `then`; elsewhere `otherwise`.
JF_INLINE Wide if_below(Wide a, Wide b, Wide then, Wide otherwise) {
  return {a.even < b.even ? then.even : otherwise.even, a.odd < b.odd ? then.odd : otherwise.odd};
}

// Seen as pairs of lanes: the first (Half 0) or second of each pair of a, then that of b.
template <int Half>
JF_INLINE Vector32 zip_halves(Vector32 a, Vector32 b) {
  return shuffle<[](int i) { return i / 2 * 2 + Half + i % 2 * kLanes; }>(a, b);
}
JF_INLINE Word low(Wide x) { return zip_halves<0>(Vector32(x.even), Vector32(x.odd)); }
JF_INLINE Word high(Wide x) { return zip_halves<1>(Vector32(x.even), Vector32(x.odd)); }
JF_INLINE Wide join(Word low, Word high) {
  return {Vector64(zip_halves<0>(low.v, high.v)), Vector64(zip_halves<1>(low.v, high.v))};
}

JF_INLINE Vector64 multiply_low(Vector64 a, Vector64 b) {
#if defined(__AVX512F__)
  return Vector64(_mm512_maskz_mul_epu32(0xff, __m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return Vector64(_mm256_mul_epu32(__m256i(a), __m256i(b)));
#elif defined(__x86_64__)
  return Vector64(_mm_mul_epu32(__m128i(a), __m128i(b)));
#elif defined(__aarch64__)
  return Vector64(vmull_u32(vmovn_u64(uint64x2_t(a)), vmovn_u64(uint64x2_t(b))));
#else
  return (a & 0xffffffff) * (b & 0xffffffff);
#endif
}
JF_INLINE Wide multiply_low(Wide a, Wide b) {
  return {multiply_low(a.even, b.even), multiply_low(a.odd, b.odd)};
}
JF_INLINE Wide multiply_wide(Word a, Word b) {
  const Vector64 x = Vector64(a.v), y = Vector64(b.v);
  return multiply_low(Wide(x, x >> 32), Wide(y, y >> 32));
}

JF_INLINE Wide multiply_add(Word a, Word b, Wide c) { return multiply_wide(a, b) + c; }
JF_INLINE Wide multiply_low_add(Wide a, Wide b, Wide c) { return multiply_low(a, b) + c; }

JF_INLINE Wide trim_high(Wide x, u32 modulus) {
  const Word in_high_halves = Vector32(Vector64{} + (u64(modulus) << 32));
  const Word even = Vector32(x.even), odd = Vector32(x.odd);
  return {Vector64(minimum(even, even - in_high_halves).v),
          Vector64(minimum(odd, odd - in_high_halves).v)};
}

// Schoolbook on 32-bit halves. No partial sum can overflow: (2^32 - 1)^2 + 2 (2^32 - 1) < 2^64.
JF_INLINE Pair<Wide> multiply_full(Wide a, Wide b) {
  const Wide low_half(0xffffffff);
  const Wide bottom = multiply_low(a, b);
  const Wide first = multiply_low(a >> 32, b) + (bottom >> 32);
  const Wide second = multiply_low(a, b >> 32) + (first & low_half);
  return {(second << 32) + (bottom & low_half),
          multiply_low(a >> 32, b >> 32) + (first >> 32) + (second >> 32)};
}

JF_INLINE Wide subtract_folding_borrow(Wide a, Wide b) {
  return if_below(a, b, a - b - Wide(0xffffffff), a - b);
}

JF_INLINE Pair<Wide> add_masking_carry(Wide a, Wide b) {
  return {a + b, if_below(a + b, b, Wide(0), Wide(0xffffffff))};
}

JF_INLINE void add_counting_carry(Pair<Wide>& sum, Wide& carries, Pair<Wide> term) {
  sum.low = sum.low + term.low;
  term.high = if_below(sum.low, term.low, term.high + Wide(1), term.high);
  sum.high = sum.high + term.high;
  carries = if_below(sum.high, term.high, carries + Wide(1), carries);
}

}  // namespace jf::simd
