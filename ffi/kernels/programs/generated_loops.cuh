// What the shapes of a wide program are written in. jaxfield/programs/cuda_shapes.py writes each as
// a struct with kRecord, the words that tell its units apart; kDegree; kCost; and
// evaluate(at, record), where `at` has column, listed, scalar and output.
// It defines JF_PRODUCT, which makes products in the extension calls if there are many.
#pragma once

#include "field/accumulator.h"
#include "field/fields.h"
#include "kernels/programs/arithmetic.h"
#include "kernels/programs/program.h"
#include "runtime/threads.cuh"

namespace jf {

// The compiler may merge these loads and take them out of loops: no kernel writes what it reads.
__device__ __forceinline__ u32 read_word(const void* address) {
  u32 word;
  asm("ld.global.nc.u32 %0, [%1];" : "=r"(word) : "l"(address));
  return word;
}

__device__ __forceinline__ char* read_pointer(u32* const* address) {
  char* pointer;
  asm("ld.global.nc.u64 %0, [%1];" : "=l"(pointer) : "l"(address));
  return pointer;
}

struct Record {
  const u32* words;

  __device__ __forceinline__ u32 operator[](int i) const { return read_word(words + i); }
};

template <class F>
__device__ __forceinline__ F constant(Record record, int first) {
  return F::from_words([&](int w) { return record[first + w]; });
}

// An index: a word of the record, and a number that is known when compiling.
struct Place {
  int start, offset;

  // In one instruction each, and with no products for the compiler to keep in registers.
  __device__ __forceinline__ const char* in(const char* origin, int stride) const {
    const auto step = [&](const char* from, int count) {
      asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(from) : "r"(stride), "r"(count));
      return from;
    };
    return step(step(origin, start), offset);
  }
  template <class T>
  __device__ __forceinline__ const T* in(const T* array) const {
    return array + start + offset;
  }
};

template <class T, class E>
__device__ __forceinline__ T read_scalar(const Padded<E>* scalar) {
  u32 words[4 * Padded<E>::kPieces];
  if constexpr (T::kWords == 1) words[0] = read_word(scalar);
  JF_UNROLL
  for (int w = 0; w < T::kWords && T::kWords > 1; w += 4) {
    asm("ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4];"
        : "=r"(words[w]), "=r"(words[w + 1]), "=r"(words[w + 2]), "=r"(words[w + 3])
        : "l"(scalar->words + w));
  }
  return T::from_words([&](int w) { return words[w]; });
}

template <class E>
__device__ JF_PRODUCT E product_in_extension(E a, E b) {
  return a * b;
}

template <class A, class B>
__device__ __forceinline__ auto product(const A& a, const B& b) {
  if constexpr (A::kDegree > 1 && B::kDegree > 1) {
    return product_in_extension(a, b);
  } else {
    return a * b;
  }
}

template <class E>
__device__ JF_PRODUCT E square_in_extension(E x) {
  return square(x);
}

template <class T>
__device__ __forceinline__ T squared(const T& x) {
  if constexpr (T::kDegree > 1) return square_in_extension(x);
  return x * x;
}

template <class A, class B, int N>
__device__ __forceinline__ auto dot(const A (&a)[N], const B (&b)[N]) {
  Accumulator<A, B> sum;
  sum.add(a, b);
  return sum.value();
}

// For a later piece of a long shape, which reads it with `restricted`.
template <class E, class T>
__device__ __forceinline__ void keep(E& slot, const T& x) {
  JF_UNROLL
  for (int i = 0; i < T::kDegree; ++i) slot.c[i] = x.c[i];
}

// Calls run(Shape(), record, units) for the jobs of one member of a team.
template <class P, class Run>
__device__ __forceinline__ void for_each_job(const Loops& loops, int member, Run run) {
  JF_NO_UNROLL
  for (int index = member; index < loops.count; index += loops.team) {
    const Loops::Job job = loops.jobs[index];
    const Record record{reinterpret_cast<const u32*>(loops.jobs + loops.count) + job.first_record};
    P::with_shape(job.shape, [&](auto shape) { run(shape, record, job.units); });
  }
}

}  // namespace jf
