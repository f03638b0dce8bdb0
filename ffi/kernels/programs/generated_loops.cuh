// What the shapes of a wide program are written in. jaxfield/programs/cuda_shapes.py writes each as
// a struct with kRecord, the words that tell its units apart; kTogether; kCost; and
// evaluate(at, record), where `at` has column, listed, scalar and output.
// It defines JF_THREADS, a block's; and JF_PRODUCT, which makes products in the extension calls if
// there are many.
#pragma once
#define JF_GENERATED_LOOPS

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

__device__ __forceinline__ u32* read_pointer(u32* const* address) {
  u32* pointer;
  asm("ld.global.nc.u64 %0, [%1];" : "=l"(pointer) : "l"(address));
  return pointer;
}

// The compiler merges the loads of one 16-byte piece.
__device__ __forceinline__ u32 read_in_piece(const u32* aligned, int i) {
  u32 words[4];
  asm("ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4];"
      : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
      : "l"(aligned + i / 4 * 4));
  return words[i % 4];
}

struct Record {
  const u32* piece;
  int first = 0;

  __device__ __forceinline__ u32 operator[](int i) const { return read_in_piece(piece, first + i); }
};

template <class F>
__device__ __forceinline__ F constant(Record record, int first) {
  return F::from_words([&](int w) { return record[first + w]; });
}

// origin + index * bytes, in one instruction.
template <class T>
__device__ __forceinline__ T* stepped(T* origin, u32 index, u32 bytes = sizeof(T)) {
  return reinterpret_cast<T*>(multiply_add(index, bytes, reinterpret_cast<u64>(origin)));
}

template <class T, class E>
__device__ __forceinline__ T read_scalar(const Padded<E>* scalars, u32 index) {
  const u32* words = scalars[index].words;
  return T::from_words(
      [&](int w) { return T::kWords == 1 ? read_word(words) : read_in_piece(words, w); });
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

__shared__ u32 kept_words[8192];

// The values that one piece of a long shape hands to a later one, in slots of a T. A thread's own
// memory would be written back to the card's, so the first words are in shared memory.
template <class T>
struct Kept {
  static constexpr int kShared = 8192 / JF_THREADS;
  u32* others;

  template <class Value>
  __device__ __forceinline__ void set(int slot, const Value& x) const {
    JF_UNROLL
    for (int w = 0; w < Value::kWords; ++w) word(slot * T::kWords + w) = x.word(w);
  }

  template <class Value>
  __device__ __forceinline__ Value get(int slot) const {
    return Value::from_words([&](int w) { return word(slot * T::kWords + w); });
  }

 private:
  __device__ __forceinline__ u32& word(int i) const {
    return i < kShared ? kept_words[i * JF_THREADS + threadIdx.x] : others[i];
  }
};

// The groups of one job that fall to a member of a team.
struct Share {
  const u32* records;
  int first, end, step;
};

// Calls run(Shape(), share). All members go through the jobs in one order, and so share their code
// in the instruction cache.
template <class P, class Run>
__device__ __forceinline__ void for_each_job(const Loops& loops, int member, Run run) {
  JF_NO_UNROLL
  for (int index = 0; index < loops.count; ++index) {
    const Loops::Job job = loops.jobs[index];
    const Share share{loops.words() + job.first_record, (member - job.before) & (loops.team - 1),
                      job.groups, loops.team};
    if (share.first < share.end) P::with_shape(job.shape, [&](auto shape) { run(shape, share); });
  }
}

// Calls body(record) for each unit. The loads of `AtOnce` units are in flight together.
template <class Shape, int AtOnce = Shape::kTogether, class Body>
__device__ __forceinline__ void for_each_unit(Share share, Body body) {
  constexpr int kWords = ceil_div(Shape::kTogether * Shape::kRecord, 4) * 4;
  JF_NO_UNROLL
  do {
    const u32* records = share.records + share.first * kWords;
#pragma unroll(AtOnce)
    for (int k = 0; k < Shape::kTogether; ++k) {
      body(Shape::kRecord % 4 ? Record{records, k * Shape::kRecord}
                              : Record{records + k * Shape::kRecord});
    }
  } while ((share.first += share.step) < share.end);
}

}  // namespace jf
