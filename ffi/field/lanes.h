// The integer operations that field arithmetic is written in, for one lane. cpu/simd.h gives the
// same operations on many lanes. Nothing under field/ includes a standard header, as NVRTC has
// none.
#pragma once

#ifdef __CUDACC__
#define JF_INLINE __host__ __device__ __forceinline__
#define JF_UNROLL _Pragma("unroll")
#define JF_UNROLL_ON_GPU JF_UNROLL
#else
#define JF_INLINE inline __attribute__((always_inline))
#define JF_UNROLL _Pragma("GCC unroll 32")
#define JF_UNROLL_ON_GPU
#endif

namespace jf {

using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

JF_INLINE constexpr u32 low(u64 x) { return u32(x); }
JF_INLINE constexpr u32 high(u64 x) { return u32(x >> 32); }
JF_INLINE constexpr u64 join(u32 low, u32 high) { return u64(high) << 32 | low; }
JF_INLINE constexpr u32 minimum(u32 a, u32 b) { return a < b ? a : b; }

// A mask is a lane of all ones or all zeros.
JF_INLINE constexpr u32 mask_equal(u32 a, u32 b) { return a == b ? ~0u : 0; }
JF_INLINE constexpr u32 mask_below(u32 a, u32 b) { return a < b ? ~0u : 0; }
JF_INLINE constexpr u32 blend(u32 mask, u32 if_set, u32 if_clear) {
  return mask ? if_set : if_clear;
}

JF_INLINE constexpr u32 nonzero_lanes(u32 x) { return x != 0; }

// The 64-bit lane that goes with a 32-bit lane.
template <class Word>
using WideOf = decltype(join(Word(), Word()));

JF_INLINE constexpr u64 multiply_wide(u32 a, u32 b) { return u64(a) * b; }

// The full product of the low halves.
JF_INLINE constexpr u64 multiply_low(u64 a, u64 b) { return multiply_wide(low(a), low(b)); }

// Takes `modulus` off the high half if it fits.
JF_INLINE constexpr u64 trim_high(u64 x, u32 modulus) {
  return join(low(x), minimum(high(x), high(x) - modulus));
}

template <class Wide>
struct Pair {
  Wide low, high;
};

JF_INLINE Pair<u64> multiply_full(u64 a, u64 b) {
  const unsigned __int128 product = (unsigned __int128)a * b;
  return {u64(product), u64(product >> 64)};
}

// a - b, less a further 2^32 - 1 if that borrows.
JF_INLINE u64 subtract_folding_borrow(u64 a, u64 b) {
#ifdef __CUDA_ARCH__
  u32 borrow;
  asm("sub.cc.u64 %0, %0, %2; subc.u32 %1, 0, 0;" : "+l"(a), "=r"(borrow) : "l"(b));
  return a - borrow;
#else
  return a - b - u32(-u32(a < b));
#endif
}

// sum += term, counting the carries out of 128 bits. term.high must be below 2^64 - 1.
JF_INLINE void add_counting_carry(Pair<u64>& sum, u64& carries, Pair<u64> term) {
#ifdef __CUDA_ARCH__
  u32 count = low(carries);
  asm("add.cc.u64 %0, %0, %3; addc.cc.u64 %1, %1, %4; addc.u32 %2, %2, 0;"
      : "+l"(sum.low), "+l"(sum.high), "+r"(count)
      : "l"(term.low), "l"(term.high));
  carries = count;
#else
  term.high += __builtin_add_overflow(sum.low, term.low, &sum.low);
  carries += __builtin_add_overflow(sum.high, term.high, &sum.high);
#endif
}

}  // namespace jf
