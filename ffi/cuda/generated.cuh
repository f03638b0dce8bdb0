// The kernels around a generated program. jaxfield/_native/generated.py writes a struct with
//   E, the extension;  Set;  kColumns, kNarrow, kWide, the numbers of columns and parameters;
//   kWideColumns, a bit for each column in the extension;  kPoints, kHasEq, kUnrolls;
//   evaluate(column, narrow, wide, output), where column(Index<c>()) is column c's value.
// It defines JF_PER_COLUMN, which inlines the work on each column only if there are few.
#pragma once

#include "cuda/transcript.cuh"
#include "field/accumulator.h"

namespace jf {

template <class P, int C, bool Bound = false>
using ColumnType =
    Element<typename P::E::Prime, (Bound || P::kWideColumns >> C & 1) ? P::E::kDegree : 1>;

template <class T, class E>
__device__ __forceinline__ T narrowed(const E& x) {
  return T::from_words([&](int w) { return x.word(w); });
}

// What all threads of a block read often.
template <class P>
struct BlockTables {
  using E = typename P::E;
  Planes columns[P::kColumns];
  typename E::Base narrow[P::kNarrow + 1];
  E wide[P::kWide + 1];

  __device__ __forceinline__ void fill(const Columns& from, const Parameters& parameters, i64 row) {
    if (threadIdx.x < P::kColumns) columns[threadIdx.x] = from.of_row(row)[threadIdx.x];
    JF_NO_UNROLL
    for (int i = threadIdx.x; i < P::kNarrow; i += kBlock)
      narrow[i] = parameters.narrow.get<typename E::Base>(parameters.narrow.start(row) + i);
    JF_NO_UNROLL
    for (int i = threadIdx.x; i < P::kWide; i += kBlock)
      wide[i] = parameters.wide.get<E>(parameters.wide.start(row) + i);
    __syncthreads();
  }
};

// Pointers that were read from memory are not known to be global, which slows their accesses.
template <class T>
__device__ __forceinline__ T* global(T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

template <class P>
__device__ __forceinline__ void fuse(const Fuse& p, const Divisor& blocks_per_row) {
  __shared__ BlockTables<P> tables;
  __shared__ Planes outputs[P::kOutputs];
  const auto [row, first_block] = blocks_per_row.split(blockIdx.x);
  await_earlier_kernel();
  if (threadIdx.x < P::kOutputs) outputs[threadIdx.x] = p.outputs.of_row(row)[threadIdx.x];
  tables.fill(p.columns, p.parameters, row);
  constexpr int kItems = P::kUnrolls ? 4 : 1;
  for (i64 first = first_block * kItems * kBlock + threadIdx.x; first < p.columns.length;
       first += blocks_per_row.value * kItems * kBlock) {
    typename P::E entries[kItems][P::kColumns];
    JF_UNROLL
    for (int k = 0; k < kItems; ++k) {
      const i64 at = lesser(first + k * kBlock, p.columns.length - 1);
      for_each_index<P::kColumns>([&](auto c) {
        constexpr int kC = decltype(c)::kValue;
        entries[k][kC] = embed<typename P::E>(ColumnType<P, kC>::from_words(
            [&](int w) { return __ldg(tables.columns[kC].plane[w] + at); }));
      });
    }
    JF_UNROLL
    for (int k = 0; k < kItems; ++k) {
      const auto column = [&](auto c) {
        return narrowed<ColumnType<P, c.kValue>>(entries[k][c.kValue]);
      };
      P::evaluate(column, tables.narrow, tables.wide, [&](int index, const auto& x) {
        if (first + k * kBlock >= p.columns.length) return;
        JF_UNROLL
        for (int w = 0; w < x.kWords; ++w)
          global(outputs[index].plane[w])[first + k * kBlock] = x.word(w);
      });
    }
  }
}

template <class P>
class Prover {
  using E = typename P::E;
  using F = typename E::Base;
  static constexpr int kWarps = kBlock / kWarp;
  static_assert(kBlock == kChunk);

 public:
  __device__ __forceinline__ static void run(const Sumcheck& p, const RoundLaunch& launch) {
    __shared__ Shared shared;
    const i64 row = blockIdx.x / launch.parts;
    let_next_kernel_start();
    await_earlier_kernel();
    Prover prover{p, shared, row, int(blockIdx.x % launch.parts), launch.parts};
    shared.tables.fill(p.columns, p.parameters, row);
    prover.check_alignment();
    JF_NO_UNROLL
    for (int round = launch.first_round; round <= launch.last_round; ++round) {
      if (round == 0) {
        prover.template sum_round<false>(round);
      } else if constexpr (P::Set::kWidth > 0) {
        prover.template sum_round<true>(round);
      }
      if (prover.parts > 1 && !prover.is_last_to_arrive(launch.arrivals + row * p.rounds + round))
        return;
      if (threadIdx.x < kWarp) finish_round<E, typename P::Set>(p, row, round, shared.sums);
      __syncthreads();
    }
    if constexpr (P::Set::kWidth > 0) {
      if (launch.last_round == p.variables - 1 && threadIdx.x < P::kColumns)
        prover.evaluate_column(threadIdx.x);
    }
  }

  struct Shared {
    BlockTables<P> tables;
    E of_warp[P::kPoints][kWarps], sums[P::kPoints];
  };
  const Sumcheck& p;
  Shared& shared;
  i64 row;
  int part, parts;
  bool aligned = false;

 private:
  // Whether every given column can be read in whole 16-byte pieces.
  __device__ __forceinline__ void check_alignment() {
    u64 bits = 0;
    for (int w = 0; w < kMaxPlanes && threadIdx.x < P::kColumns; ++w)
      bits |= u64(shared.tables.columns[threadIdx.x].plane[w]);
    aligned = __syncthreads_and(bits % 16 == 0);
  }

  // N neighbouring entries, which are zero from `length` on.
  template <class T, int N, bool Whole = false>
  __device__ __forceinline__ static void load(T (&out)[N], const Planes& from, i64 first,
                                              i64 length, bool in_pieces) {
    u32 words[T::kWords][N];
    if (Whole || (in_pieces && first + N <= length)) {
      JF_UNROLL
      for (int w = 0; w < T::kWords; ++w) {
        const u32* in = global(from.plane[w]) + first;
        JF_UNROLL
        for (int i = 0; i < N; i += 4) {
          if constexpr (N == 2) {
            const uint2 v = *reinterpret_cast<const uint2*>(in);
            words[w][0] = v.x, words[w][1] = v.y;
          } else {
            const uint4 v = *reinterpret_cast<const uint4*>(in + i);
            words[w][i] = v.x, words[w][i + 1] = v.y, words[w][i + 2] = v.z, words[w][i + 3] = v.w;
          }
        }
      }
    } else {
      const int left = lesser(greater(length - first, 0), N);
      JF_UNROLL
      for (int w = 0; w < T::kWords; ++w) {
        JF_UNROLL
        for (int i = 0; i < N; ++i) words[w][i] = i < left ? global(from.plane[w])[first + i] : 0;
      }
    }
    JF_UNROLL
    for (int i = 0; i < N; ++i) out[i] = T::from_words([&](int w) { return words[w][i]; });
  }

  template <class T>
  __device__ __forceinline__ static E bind(const T& a, const T& b, const E& challenge) {
    return a + (b - a) * challenge;
  }

  __device__ __forceinline__ i64 bound_start(int bindings, int column) const {
    return row * p.bound[bindings % 2].length + (i64(column) << (p.variables - bindings));
  }

  template <class T>
  __device__ JF_PER_COLUMN Pair<T> given_pair(int column, i64 pair) const {
    T x[2];
    load(x, shared.tables.columns[column], 2 * pair, p.columns.length, aligned);
    return {x[0], x[1]};
  }

  template <class T>
  __device__ JF_PER_COLUMN Pair<E> given_bound_once(int column, i64 pair, E last) const {
    T x[4];
    load(x, shared.tables.columns[column], 4 * pair, p.columns.length, aligned);
    return {bind(x[0], x[1], last), bind(x[2], x[3], last)};
  }

  // `factors` are the eq weights of entries 1, 2 and 3; that of entry 0 is 1 less their sum.
  template <class T>
  __device__ JF_PER_COLUMN Pair<E> given_bound_twice(int column, i64 pair,
                                                     const E (&factors)[3]) const {
    T x[8];
    load(x, shared.tables.columns[column], 8 * pair, p.columns.length, aligned);
    const auto side = [&](int i) {
      Accumulator<T, E> sum;
      sum.add({x[i + 1] - x[i], x[i + 2] - x[i], x[i + 3] - x[i]}, factors);
      return sum.value() + x[i];
    };
    return {side(0), side(4)};
  }

  __device__ JF_PER_COLUMN Pair<E> bound_again(int round, int column, i64 pair, E last) const {
    E x[4];
    load<E, 4, true>(x, p.bound[(round - 1) % 2], bound_start(round - 1, column) + 4 * pair, 0,
                     true);
    return {bind(x[0], x[1], last), bind(x[2], x[3], last)};
  }

  __device__ JF_PER_COLUMN void write_pair(int round, int column, i64 pair, Pair<E> x) const {
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w) {
      u32* out = global(p.bound[round % 2].plane[w]) + bound_start(round, column) + 2 * pair;
      *reinterpret_cast<uint2*>(out) = {x.low.word(w), x.high.word(w)};
    }
  }

  // Binds what the round's pair needs, and writes it out for the next round.
  __device__ __forceinline__ void bind_pairs(Pair<E> (&pairs)[P::kColumns], int round, i64 pair,
                                             const E& last, const E& before_last) const {
    const auto each_column = [&](auto bound) {
      for_each_index<P::kColumns>(
          [&](auto c) { pairs[c.kValue] = bound(c.kValue, ColumnType<P, c.kValue>()); });
    };
    if (round > kFirstWrittenBinding) {
      each_column([&](int c, auto) { return bound_again(round, c, pair, last); });
    } else if (round == 1) {
      each_column([&]<class T>(int c, T) { return given_bound_once<T>(c, pair, last); });
    } else {
      const E both = last * before_last, factors[3] = {before_last - both, last - both, both};
      each_column([&]<class T>(int c, T) { return given_bound_twice<T>(c, pair, factors); });
    }
    if (round < kFirstWrittenBinding) return;
    JF_UNROLL
    for (int c = 0; c < P::kColumns; ++c) write_pair(round, c, pair, pairs[c]);
  }

  // Each plane of a chunk is fetched by one thread, while the chunk before it is summed.
  __device__ __forceinline__ void prefetch(int round, i64 chunk) const {
    const int column = threadIdx.x / E::kWords, w = threadIdx.x % E::kWords;
    if (column >= P::kColumns || chunk >> p.chunk_bits(round)) return;
    const bool given = round <= kFirstWrittenBinding;
    const int words = 2 * kChunk << (given ? round : 1);
    const u32* plane = given ? shared.tables.columns[column].plane[w]
                             : p.bound[(round - 1) % 2].plane[w] + bound_start(round - 1, column);
    if (plane && (!given || (chunk + 1) * words <= p.columns.length))
      prefetch_block(plane + chunk * words, words);
  }

  // Leaves the block's sums in shared.sums.
  template <bool Bound>
  __device__ __forceinline__ void sum_round(int round) const {
    const E last = Bound ? p.challenge<E>(row, round - 1) : E::zero();
    const E before_last = Bound && round == 2 ? p.challenge<E>(row, 0) : E::zero();
    const i64 pairs = i64(1) << p.pair_bits(round);
    E sums[P::kPoints];
    JF_UNROLL
    for (int t = 0; t < P::kPoints; ++t) sums[t] = E::zero();
    JF_NO_UNROLL
    for (i64 chunk = part; chunk * kChunk + threadIdx.x < pairs; chunk += parts) {
      prefetch(round, chunk + JF_AHEAD * parts);
      const i64 pair = chunk * kChunk + threadIdx.x;
      Pair<E> line[P::kColumns];  // from here on the value at t, and its step
      if constexpr (Bound) {
        bind_pairs(line, round, pair, last, before_last);
      } else {
        for_each_index<P::kColumns>([&](auto c) {
          const auto [a, b] = given_pair<ColumnType<P, c.kValue>>(c.kValue, pair);
          line[c.kValue] = {embed<E>(a), embed<E>(b)};
        });
      }
      const E weight = P::kHasEq ? p.weights.get<E>(p.chunk_weights(row, round) + chunk) : E::one();
      const auto value = [&](auto c) {
        return narrowed<ColumnType<P, c.kValue, Bound>>(line[c.kValue].low);
      };
      const auto step = [&](auto c) {
        return narrowed<ColumnType<P, c.kValue, Bound>>(line[c.kValue].high);
      };
      for_each_index<P::kColumns>(
          [&](auto c) { line[c.kValue].high = embed<E>(step(c) - value(c)); });
#pragma unroll(P::kUnrolls ? P::kPoints : 1)
      for (int t = 0; t < P::kPoints; ++t) {
        P::evaluate(value, shared.tables.narrow, shared.tables.wide, [&](int, const auto& x) {
          sums[t] = sums[t] + (P::kHasEq ? x * weight : embed<E>(x));
        });
        for_each_index<P::kColumns>(
            [&](auto c) { line[c.kValue].low = embed<E>(value(c) + step(c)); });
      }
    }
    add_across_block(sums, round);
  }

  __device__ __forceinline__ void add_across_block(E (&sums)[P::kPoints], int round) const {
    const int lanes = lesser(i64(1) << p.pair_bits(round), kBlock), warps = ceil_div(lanes, kWarp);
    if (threadIdx.x / kWarp < warps) {
      if constexpr (P::kHasEq) {
        const E weight = p.weights.get<E>(p.place_weights(row, round) + threadIdx.x);
#pragma unroll(P::kUnrolls ? P::kPoints : 1)
        for (int t = 0; t < P::kPoints; ++t) sums[t] = sums[t] * weight;
      }
      JF_NO_UNROLL
      for (int distance = min(lanes, kWarp) / 2; distance > 0; distance /= 2) {
#pragma unroll(P::kUnrolls ? P::kPoints : 1)
        for (int t = 0; t < P::kPoints; ++t)
          sums[t] = sums[t] + shuffle(sums[t], threadIdx.x ^ distance);
      }
#pragma unroll(P::kUnrolls ? P::kPoints : 1)
      for (int t = 0; t < P::kPoints; ++t) {
        if (threadIdx.x % kWarp == 0) shared.of_warp[t][threadIdx.x / kWarp] = sums[t];
      }
    }
    __syncthreads();
    if (const int t = threadIdx.x; t < P::kPoints) {
      E sum = shared.of_warp[t][0];
      for (int warp = 1; warp < warps; ++warp) sum = sum + shared.of_warp[t][warp];
      shared.sums[t] = sum;
    }
    __syncwarp();
  }

  // The last block of a row to arrive gets the sums of all, and goes on alone.
  __device__ __forceinline__ bool is_last_to_arrive(u32* arrivals) {
    if (threadIdx.x < P::kPoints)
      p.partials.set(row * p.partials.length + threadIdx.x * parts + part,
                     shared.sums[threadIdx.x]);
    __threadfence();
    __syncthreads();
    if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(arrivals, 1) == parts - 1)) return false;
    __threadfence();
    add_partials(p, row, parts, shared.sums);
    part = 0, parts = 1;
    return true;
  }

  // Binds the variables that no round has bound and written.
  __device__ __forceinline__ void evaluate_column(int column) const {
    const bool given = p.variables <= kFirstWrittenBinding;
    const Planes from =
        given ? shared.tables.columns[column] : Planes(p.bound[(p.variables - 1) % 2]);
    const i64 start = given ? 0 : bound_start(p.variables - 1, column),
              length = given ? p.columns.length : 2;
    const auto entry = [&](int i) {
      return E::from_words(
          [&](int w) { return i < length && from.plane[w] ? from.plane[w][start + i] : 0; });
    };
    E halves[2] = {entry(0), entry(1)};
    for (int side = 0; side < 2 && given && p.variables == 2; ++side) {
      halves[side] = bind(entry(2 * side), entry(2 * side + 1), p.challenge<E>(row, 0));
    }
    p.evaluations.set(row * P::kColumns + column,
                      bind(halves[0], halves[1], p.challenge<E>(row, p.variables - 1)));
  }
};

}  // namespace jf
