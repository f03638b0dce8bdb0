// The integer operations that field arithmetic is written in, for one lane. field/simd.h gives the
// same operations on many lanes. Nothing under field/ includes a standard header, as NVRTC has
// none.
#pragma once

#ifdef __CUDACC__
#define JF_INLINE __host__ __device__ __forceinline__
#define JF_KERNEL_INLINE __device__ __forceinline__
#define JF_CALLED_ON_CPU JF_INLINE
#define JF_CONSTANT static __constant__ const
#define JF_NO_UNROLL _Pragma("unroll 1")
#define JF_UNROLL _Pragma("unroll")
#define JF_UNROLL_ON_GPU JF_UNROLL
#else
#define JF_INLINE inline __attribute__((always_inline))
#define JF_KERNEL_INLINE JF_INLINE
#define JF_CALLED_ON_CPU \
  __attribute__((noinline))  // long enough that inlining only slows the build
#define JF_CONSTANT static constexpr
#define JF_NO_UNROLL _Pragma("GCC unroll 1")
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
JF_INLINE constexpr u32 minimum(u32 a, u32 b) {
#ifdef JF_GENERATED_LOOPS  // NVRTC's optimiser takes exponential time over chains of these in a
                           // loop
  if (!__builtin_is_constant_evaluated()) {
    asm("min.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
  }
#endif
  return a < b ? a : b;
}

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

// a * b + c. The CUDA compiler makes one instruction of this form, but often two of plain C.
JF_INLINE u64 multiply_add(u32 a, u32 b, u64 c) {
#ifdef __CUDA_ARCH__
  u32 bottom = low(c), top = high(c);
  asm("{.reg .u32 t; mad.lo.cc.u32 t, %2, %3, %0; madc.hi.u32 %1, %2, %3, %1; mov.u32 %0, t;}"
      : "+r"(bottom), "+r"(top)
      : "r"(a), "r"(b));
  return join(bottom, top);
#else
  return multiply_wide(a, b) + c;
#endif
}

// a * b + c modulo 2^32, as a multiplication whatever the compiler knows about b.
JF_INLINE u32 multiply_narrow_add(u32 a, u32 b, u32 c) {
#ifdef __CUDA_ARCH__
  asm("mad.lo.u32 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  return a;
#else
  return a * b + c;
#endif
}

// The full product of the low halves.
JF_INLINE constexpr u64 multiply_low(u64 a, u64 b) { return multiply_wide(low(a), low(b)); }

JF_INLINE u64 multiply_low_add(u64 a, u64 b, u64 c) { return multiply_add(low(a), low(b), c); }

// Takes `modulus` off the high half if it fits.
JF_INLINE constexpr u64 trim_high(u64 x, u32 modulus) {
  return join(low(x), minimum(high(x), high(x) - modulus));
}

// For constants.
JF_INLINE constexpr u64 product_modulo(u64 a, u64 b, u64 modulus) {
  return (unsigned __int128)a * b % modulus;
}

JF_INLINE constexpr u64 power_modulo(u64 x, u64 exponent, u64 modulus) {
  u64 result = 1;
  for (; exponent; exponent /= 2, x = product_modulo(x, x, modulus)) {
    if (exponent % 2) result = product_modulo(result, x, modulus);
  }
  return result;
}

// The lowest `bits` bits of x in reverse order. x has no others.
JF_INLINE constexpr u32 reverse_bits(u32 x, int bits) {
#ifdef __CUDA_ARCH__
  if (!__builtin_is_constant_evaluated()) return u64(__brev(x)) << bits >> 32;
#endif
  x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
  x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
  x = (x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f);
  x = (x & 0x00ff00ff) << 8 | (x >> 8 & 0x00ff00ff);
  return u64(x << 16 | x >> 16) << bits >> 32;
}

// Calls body(Index<0>()), ..., body(Index<N - 1>()): a loop whose counter is a constant expression.
template <int I>
struct Index {
  static constexpr int kValue = I;
};
template <int N, int I = 0, class Body>
JF_INLINE void for_each_index(Body&& body) {
  if constexpr (I < N) {
    body(Index<I>());
    for_each_index<N, I + 1>(body);
  }
}

template <class... Types>
struct TypeList {};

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

// a + b, and then 0 if that carries or else 2^32 - 1.
JF_INLINE Pair<u64> add_masking_carry(u64 a, u64 b) {
#ifdef __CUDA_ARCH__
  u32 mask;
  asm("add.cc.u64 %0, %0, %2; addc.u32 %1, -1, 0;" : "+l"(a), "=r"(mask) : "l"(b));
  return {a, mask};
#else
  return {a + b, u32(u32(a + b < b) - 1)};
#endif
}

// sum += term, counting the carries out of 128 bits. term.high must be below 2^64 - 1.
JF_INLINE void add_counting_carry(Pair<u64>& sum, u64& carries, Pair<u64> term) {
#ifdef __CUDA_ARCH__
  // With "+l", an input that equals sum.low could share its register and be read after the write.
  u32 count;
  asm("add.cc.u64 %0, %3, %6; addc.cc.u64 %1, %4, %7; addc.u32 %2, %5, 0;"
      : "=&l"(sum.low), "=&l"(sum.high), "=r"(count)
      : "l"(sum.low), "l"(sum.high), "r"(low(carries)), "l"(term.low), "l"(term.high));
  carries = count;
#else
  term.high += __builtin_add_overflow(sum.low, term.low, &sum.low);
  carries += __builtin_add_overflow(sum.high, term.high, &sum.high);
#endif
}

}  // namespace jf
