#include "kernels/mle/work.h"
#include "runtime/launch.cuh"
#include "runtime/memory.cuh"

namespace jf {
namespace {

template <class E>
__global__ void eq_tables(const __grid_constant__ EqTables p) {
  let_next_kernel_start();
  const EqTables::Table& table = p.tables[blockIdx.y];
  const i64 at = thread_index(), row = at / table.out.length;
  if (row >= p.rows) return;
  const u32 index = at - row * table.out.length;
  const auto coordinate = [&](i64 k) { return p.point.get<E>(row * p.point.length + k); };
  const auto choose = [&](int bit, const E& if_set, const E& if_clear) {
    return select(index >> bit & 1 ? ~0u : 0, if_set, if_clear);
  };
  table.out.set(at, p.entry<E>(table, coordinate, choose));
}

constexpr int kLinesPerThread = 8;

// A thread keeps one low factor, and multiplies it by several high factors.
template <class E>
__global__ void __launch_bounds__(kBlock)
    outer_product(const __grid_constant__ OuterProduct p, int low_bits, Divisor groups) {
  const i64 column = thread_index() & (p.low.length - 1);
  const auto [row, group] = groups.split(thread_index() >> low_bits);
  if (row >= p.rows) return;
  const E factor = p.low.get<E>((row << low_bits) + column);
  const i64 first = group * kLinesPerThread, at = (first << low_bits) + column;
  const int lines = lesser(kLinesPerThread, (p.out.length - at + p.low.length - 1) >> low_bits);
  const i64 high_start = row * p.high.length + first, out_start = row * p.out.length + at;
#pragma unroll 2
  for (int i = 0; i < lines; ++i) {
    const E high = E::from_words([&](int w) { return __ldg(p.high.plane[w] + high_start + i); });
    p.out.set(out_start + (i64(i) << low_bits), high * factor);
  }
}

template <class E>
__global__ void eq_polynomial(const __grid_constant__ EqPolynomial p) {
  if (thread_index() < p.rows) p.compute<E>(thread_index());
}

template <bool Aligned>
__global__ void __launch_bounds__(kBlock)
    step_table(const __grid_constant__ StepTable p, int bits) {
  constexpr int kWords = Aligned ? 4 : 1;
  JF_UNROLL
  for (int k = 0; k < 4; ++k) {
    const i64 at = ((i64(blockIdx.x) * 4 + k) * kBlock + threadIdx.x) * kWords;
    if (at >> bits >= p.rows) return;
    const i64 zeros = p.zeros(at >> bits) - (at & (p.out.length - 1));
    const auto word = [&](int j) { return j < zeros ? 0 : p.one[blockIdx.y]; };
    u32* out = p.out.plane[blockIdx.y] + at;
    if constexpr (Aligned) {
      *reinterpret_cast<uint4*>(out) = {word(0), word(1), word(2), word(3)};
    } else {
      *out = word(0);
    }
  }
}

// Threads run over the flattened output, so stores coalesce whatever the length of a row.
template <class A, class B, int Outputs, bool Fri>
__global__ void __launch_bounds__(kBlock) bind(const __grid_constant__ Bind p, Divisor length) {
  const i64 first = i64(blockIdx.x) * Outputs * kBlock + threadIdx.x, total = p.rows * length.value;
  A a[Outputs], b[Outputs];
  B scalars[Outputs];
  JF_UNROLL
  for (int k = 0; k < Outputs; ++k) {
    const auto [row, pair] = length.split(lesser(first + k * kBlock, total - 1));
    const i64 entry = p.first_of(pair), at = p.table.start(row) + entry;
    a[k] = p.table.get<A>(at);
    b[k] = entry + p.gap() < p.table.length ? p.table.get<A>(at + p.gap()) : p.padding_of<A>(row);
    if constexpr (Fri)
      p.split_for_fri(a[k], b[k], row, pair, [&](i64 i) { return p.low.get<typename A::Base>(i); });
    scalars[k] = p.scalar.get<B>(p.scalar.start(row));
  }
  JF_UNROLL
  for (int k = 0; k < Outputs; ++k) {
    if (first + k * kBlock < total)
      p.out.set(first + k * kBlock, p.combine(a[k], b[k], scalars[k]));
  }
}

// One aligned row of neighbouring pairs, with 16 bytes to an access. It pays where the output is
// the larger.
template <class A, class B>
__global__ void __launch_bounds__(kBlock) bind_quads(const __grid_constant__ Bind p) {
  const i64 thread = thread_index();
  A entries[2][4];
  JF_UNROLL
  for (int half = 0; half < 2; ++half)
    Quad<true>(2 * thread + half, 0)
        .load<Reuse::kOften>(entries[half], p.table, 0, p.table.length, A::zero());
  const B scalar = p.scalar.get<B>(0);
  Common<A, B> results[4];
  JF_UNROLL
  for (int k = 0; k < 4; ++k)
    results[k] = p.combine(entries[k / 2][k % 2 * 2], entries[k / 2][k % 2 * 2 + 1], scalar);
  Quad<true>(thread, 0).store(results, p.out, 0, p.out.length);
}

}  // namespace

void run(Device& device, const EqTables& p) {
  i64 longest = 0;
  for (int t = 0; t < p.count; ++t) longest = greater(longest, p.tables[t].out.length);
  with_field(p.point.field, [&](auto e) {
    launch(device, eq_tables<decltype(e)>, grid_of(p.rows * longest, 128, p.count), p);
  });
}

void run(Device& device, const OuterProduct& p) {
  const Divisor groups(ceil_div(p.high.length, kLinesPerThread));
  with_field(p.field, [&](auto e) {
    launch(device, outer_product<decltype(e)>, grid_of(p.rows * groups.value * p.low.length), p,
           ceil_log2(p.low.length), groups);
  });
}

void run(Device& device, const EqPolynomial& p) {
  with_field(p.field,
             [&](auto e) { launch(device, eq_polynomial<decltype(e)>, grid_of(p.rows), p); });
}

void run(Device& device, const StepTable& p) {
  const bool aligned = rows_are_aligned(p.out);
  launch(device, aligned ? step_table<true> : step_table<false>,
         grid_of(ceil_div(p.rows * p.out.length, aligned ? 16 : 4), kBlock, p.planes), p,
         ceil_log2(p.out.length));
}

void run(Device& device, const Bind& p) {
  with_fields(p.table.field, p.scalar.field, [&](auto a, auto b) {
    using A = decltype(a);
    using B = decltype(b);
    if constexpr (A::kWords == 1 && B::kWords > 1) {
      if (p.rows == 1 && p.neighbours && !p.low.length && p.table.length % 8 == 0 &&
          is_aligned(p.table) && is_aligned(p.out))
        return launch(device, bind_quads<A, B>, grid_of(p.out.length / 4), p);
    }
    constexpr int kOutputs = greater(4 / A::kWords, 1);  // eight loads in flight
    launch(device, p.low.length ? bind<A, B, kOutputs, true> : bind<A, B, kOutputs, false>,
           grid_of(ceil_div(p.rows * p.out.length, kOutputs)), p, Divisor(p.out.length));
  });
}

}  // namespace jf
