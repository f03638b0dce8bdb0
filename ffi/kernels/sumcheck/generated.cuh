// The sumcheck kernel around a generated program.
#pragma once

#include "kernels/programs/generated.cuh"
#include "kernels/sumcheck/transcript.cuh"

namespace jf {

template <class P>
class Prover {
  using E = typename P::E;
  using F = typename E::Base;
  static constexpr int kWarps = kBlock / kWarp;
  static constexpr bool kDouble = first_pass_is_double(P::Set::kWidth > 0, P::kPoints);
  static constexpr int kSums = kDouble ? P::kPoints * P::kPoints : P::kPoints;
  static_assert(kBlock == kChunk);

 public:
  __device__ __forceinline__ static void run(const Sumcheck& p, const RoundLaunch& launch) {
    __shared__ Shared shared;
    const i64 row = blockIdx.x / launch.parts;
    shared.transcript.read_constants();
    if (launch.first_round > 0) prefetch(p, row, launch);
    await_earlier_kernel();
    let_next_kernel_start();  // not sooner, as it reads the list of columns before it waits
    Prover prover{p, shared, row, int(blockIdx.x % launch.parts), launch.parts};
    shared.transcript.open(p, row, launch.first_round);
    shared.tables.fill(p.columns, p.scalars, row);
    prover.check_alignment();
    JF_NO_UNROLL
    for (int round = launch.first_round; round <= launch.last_round; ++round) {
      const bool from_grid = kDouble && round < 2;
      if (!from_grid || round == 0) {
        prover.locate_columns(round);
        if (round > 0) {
          if constexpr (P::Set::kWidth > 0) prover.template sum_round<true>(round);
        } else if constexpr (kDouble) {
          prover.sum_grid();
        } else {
          prover.template sum_round<false>(round);
        }
        u32* arrivals = launch.arrivals + row * p.rounds + round;
        if (prover.parts > 1 && !prover.is_last_to_arrive(arrivals, from_grid ? kSums : P::kPoints))
          return;
      }
      if (threadIdx.x >= kWarp) continue;
      if (from_grid) shared.transcript.sums_from_grid(p, round, shared.sums, shared.of_grid);
      shared.transcript.finish_round(p, row, round, from_grid ? shared.of_grid : shared.sums);
      __syncwarp();
    }
    __syncthreads();
    if constexpr (P::Set::kWidth > 0) {
      if (launch.last_round == p.variables - 1 && threadIdx.x < P::kColumns)
        prover.evaluate_column(threadIdx.x);
    }
  }

  struct Shared {
    BlockTables<P> tables;
    Transcript<E, typename P::Set> transcript;
    Planes from[P::kColumns], to[P::kColumns];
    E of_warp[kSums][kWarps], sums[kSums], of_grid[P::kPoints];
  };
  const Sumcheck& p;
  Shared& shared;
  i64 row;
  int part, parts;
  u32 whole_quads = 0;

 private:
  // Rounds run through the chunks forwards and backwards in turn, so each starts on what the one
  // before left in the L2 cache. While that one's transcript is hashed, fetch what comes next.
  __device__ __forceinline__ static void prefetch(const Sumcheck& p, i64 row,
                                                  const RoundLaunch& launch) {
    constexpr i64 kCachedWords = 2 << 20, kFetchedWords = 4 << 20;
    const int round = launch.first_round, column = threadIdx.x / kMaxPlanes,
              w = threadIdx.x % kMaxPlanes;
    const bool given = round <= kFirstWrittenBinding;
    const int planes = given ? P::kColumnWords : P::kColumns * E::kWords;
    const i64 length = given ? p.columns.length : i64(1) << (p.variables - round + 1);
    const int piece = kFetchedWords / planes / launch.parts / 32 * 32;
    const i64 passed = kCachedWords / planes + i64(blockIdx.x) * piece;
    if (column >= P::kColumns || p.rows > 1 || passed + piece > length) return;
    const u32* plane = given ? p.columns.of_row(row)[column].plane[w]
                             : p.bound.plane[w] + p.bound_start(row, round - 1) + column * length;
    if (plane) prefetch_block(plane + (round % 2 ? length - passed - piece : passed), piece);
  }

  // Whether every given column can be read in 16-byte pieces, and how many such pieces it has.
  __device__ __forceinline__ void check_alignment() {
    u64 bits = 0;
    for (int w = 0; w < kMaxPlanes && threadIdx.x < P::kColumns; ++w)
      bits |= u64(shared.tables.columns[threadIdx.x].plane[w]);
    whole_quads = __syncthreads_and(bits % 16 == 0) ? p.columns.length / 4 : 0;
  }

  // Group `group` of N neighbouring entries. Unless it is `Whole`, it may be unaligned or past the
  // end.
  template <bool Whole, class T, int N>
  __device__ __forceinline__ void load(T (&out)[N], int column, u32 group) const {
    u32 words[T::kWords][N];
    const int left = Whole ? N : lesser(greater(p.columns.length - i64(group) * N, 0), N);
    JF_UNROLL
    for (int w = 0; w < T::kWords; ++w) {
      const u32* in = global(shared.from[column].plane[w]) + u64(group) * N;
      JF_UNROLL
      for (int i = 0; i < N; ++i) {
        if constexpr (!Whole) {
          words[w][i] = i < left ? in[i] : 0;
        } else if constexpr (N == 2) {
          const uint2 v = *reinterpret_cast<const uint2*>(in);
          words[w][0] = v.x, words[w][1] = v.y;
        } else if (i % 4 == 0) {
          const uint4 v = *reinterpret_cast<const uint4*>(in + i);
          words[w][i] = v.x, words[w][i + 1] = v.y, words[w][i + 2] = v.z, words[w][i + 3] = v.w;
        }
      }
    }
    JF_UNROLL
    for (int i = 0; i < N; ++i) out[i] = T::from_words([&](int w) { return words[w][i]; });
  }

  template <class T>
  __device__ __forceinline__ static E bind(const T& a, const T& b, const E& challenge) {
    return a + (b - a) * challenge;
  }

  template <class T, int N>
  struct Entries {
    T x[N];
  };
  template <bool Whole, class T, int N>
  __device__ JF_PER_COLUMN Entries<T, N> entries(int column, u32 group) const {
    Entries<T, N> result;
    load<Whole>(result.x, column, group);
    return result;
  }

  // Calls use(c, the N entries of group `group` of given column c). With few columns, all are
  // loaded before any is used.
  template <int N, class Use>
  __device__ __forceinline__ void for_given(u32 group, Use use) const {
    const bool whole = (N == 2 ? group / 2 : N == 4 ? group : 2 * group + 1) < whole_quads;
    constexpr int kTogether = P::kColumns <= 4 ? P::kColumns : 1;
    for_each_index<P::kColumns / kTogether>([&](auto batch) {
      constexpr int kFirst = batch.kValue * kTogether;
      E loaded[kTogether][N];
      const auto load_all = [&]<bool Whole>() {
        for_each_index<kTogether>([&](auto c) {
          const auto some =
              entries<Whole, ColumnType<P, kFirst + c.kValue>, N>(kFirst + c.kValue, group);
          JF_UNROLL
          for (int i = 0; i < N; ++i) loaded[c.kValue][i] = embed<E>(some.x[i]);
        });
      };
      whole ? load_all.template operator()<true>() : load_all.template operator()<false>();
      for_each_index<kTogether>([&](auto c) {
        using T = ColumnType<P, kFirst + c.kValue>;
        Entries<T, N> own;
        JF_UNROLL
        for (int i = 0; i < N; ++i) own.x[i] = restricted<T>(loaded[c.kValue][i]);
        use(kFirst + c.kValue, own);
      });
    });
  }

  __device__ __forceinline__ void given_pairs(Pair<E> (&pairs)[P::kColumns], u32 pair) const {
    for_given<2>(
        pair, [&](int c, const auto& own) { pairs[c] = {embed<E>(own.x[0]), embed<E>(own.x[1])}; });
  }

  template <class T>
  __device__ JF_PER_COLUMN static Pair<E> bound_once(Entries<T, 4> own, E last) {
    return {bind(own.x[0], own.x[1], last), bind(own.x[2], own.x[3], last)};
  }

  // `factors` are the eq weights of entries 1, 2 and 3; that of entry 0 is 1 less their sum.
  template <class T>
  __device__ JF_PER_COLUMN static E bound_twice(Entries<T, 4> own, const E (&factors)[3]) {
    Accumulator<T, E> sum;
    sum.add({own.x[1] - own.x[0], own.x[2] - own.x[0], own.x[3] - own.x[0]}, factors);
    return sum.value() + own.x[0];
  }

  __device__ JF_PER_COLUMN void write_pair(int column, u32 pair, Pair<E> x) const {
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w) {
      reinterpret_cast<uint2*>(global(shared.to[column].plane[w]))[pair] = {x.low.word(w),
                                                                            x.high.word(w)};
    }
  }

  // Binds what the round's pair needs, and writes it out for the next round.
  __device__ __forceinline__ void bind_pairs(Pair<E> (&pairs)[P::kColumns], int round, u32 pair,
                                             const E& last, const E& before_last) const {
    if (round > kFirstWrittenBinding) {
      JF_UNROLL
      for (int c = 0; c < P::kColumns; ++c)
        pairs[c] = bound_once(entries<true, E, 4>(c, pair), last);
    } else if (!kDouble && round == 1) {
      return for_given<4>(pair, [&](int c, const auto& own) { pairs[c] = bound_once(own, last); });
    } else {
      const E both = last * before_last, factors[3] = {before_last - both, last - both, both};
      for_given<8>(pair, [&]<class T>(int c, const Entries<T, 8>& own) {
        const auto side = [&](int i) {
          return bound_twice<T>({own.x[i], own.x[i + 1], own.x[i + 2], own.x[i + 3]}, factors);
        };
        pairs[c] = {side(0), side(4)};
      });
    }
    JF_UNROLL
    for (int c = 0; c < P::kColumns; ++c) write_pair(c, pair, pairs[c]);
  }

  // Points shared.from and shared.to at the round's columns, so that its loop has little to work
  // out.
  __device__ __forceinline__ void locate_columns(int round) const {
    const int column = threadIdx.x / kMaxPlanes, w = threadIdx.x % kMaxPlanes;
    const auto bound = [&](int bindings) {
      return p.bound.plane[w] + p.bound_start(row, bindings) +
             (i64(column) << (p.variables - bindings));
    };
    if (column < P::kColumns) {
      shared.from[column].plane[w] =
          round > kFirstWrittenBinding ? bound(round - 1) : shared.tables.columns[column].plane[w];
      shared.to[column].plane[w] = bound(round);
    }
    __syncthreads();
  }

  // The sum of one point's terms. With few points, the products with eq are reduced only once.
  template <class T, bool Fits = true>
  struct Total {
    static constexpr bool kLazy = P::kHasEq && P::kUnrolls && Fits;
    Accumulator<T, E> lazy;
    E plain = E::zero();

    __device__ __forceinline__ void add(const T& term, const E& weight) {
      if constexpr (kLazy) {
        lazy.add(term, weight);
      } else {
        plain = P::kHasEq ? plain + term * weight : plain + term;
      }
    }
    __device__ __forceinline__ E value() const { return kLazy ? lazy.value() : plain; }
  };

  template <bool Bound>
  __device__ __forceinline__ void sum_round(int round) const {
    using Term = Element<typename E::Prime, Bound || P::kExtensionOutput ? E::kDegree : 1>;
    const E last = shared.transcript.challenge;
    const E before_last = Bound && round == 2 ? p.challenge<E>(row, 0) : E::zero();
    const u32 pairs = u32(1) << p.pair_bits(round), stride = parts * kChunk;
    const u32 direction = round % 2 ? (pairs - 1) / kChunk * kChunk : 0;  // see prefetch
    const i64 weights = p.chunk_weights(row, round);
    // Without bindings, a pair is too few loads to keep the memory busy.
    constexpr int kAtOnce = Bound || !P::kUnrolls || P::kColumnWords > 6 ? 1 : 2;
    Total<Term> totals[P::kPoints];
    JF_NO_UNROLL
    for (u32 first = part * kChunk + threadIdx.x; first < pairs; first += kAtOnce * stride) {
      Pair<E> lines[kAtOnce][P::kColumns];  // from here on the value at t, and its step
      E weight[kAtOnce];
      JF_UNROLL
      for (int k = 0; k < kAtOnce; ++k) {
        const u32 pair = (k == 0 ? first : min(first + k * stride, pairs - 1)) ^ direction;
        if constexpr (P::kHasEq) weight[k] = p.weights.get<E>(weights + pair / kChunk);
        if constexpr (Bound) {
          bind_pairs(lines[k], round, pair, last, before_last);
        } else {
          given_pairs(lines[k], pair);
        }
      }
      JF_UNROLL
      for (int k = 0; k < kAtOnce; ++k) {
        if (k > 0 && first + k * stride >= pairs) break;
        auto& line = lines[k];
        const auto value = [&](auto c) {
          return restricted<ColumnType<P, c.kValue, Bound>>(line[c.kValue].low);
        };
        const auto step = [&](auto c) {
          return restricted<ColumnType<P, c.kValue, Bound>>(line[c.kValue].high);
        };
#pragma unroll(P::kUnrolls ? P::kPoints : 1)
        for (int t = 0; t < P::kPoints; ++t) {
          P::evaluate(value, shared.tables.scalars,
                      [&](int, const auto& x) { totals[t].add(embed<Term>(x), weight[k]); });
          for_each_index<P::kColumns>([&](auto c) {
            const auto a = value(c), b = step(c);
            line[c.kValue] = t == 0 ? Pair<E>{embed<E>(b), embed<E>(b - a)}
                                    : Pair<E>{embed<E>(a + b), embed<E>(b)};
          });
        }
      }
    }
    add_across_block(totals, round);
  }

  // The first two rounds' grid, in the place of the second's sums.
  __device__ __forceinline__ void sum_grid() const {
    using Term = Element<typename E::Prime, P::kExtensionOutput ? E::kDegree : 1>;
    const int round = min(p.variables - 1, 1);
    const u32 quads = u32(1) << p.pair_bits(round);
    const i64 weights = p.chunk_weights(row, round);
    Total<Term, !P::kExtensionOutput> totals[kSums];
    JF_NO_UNROLL
    for (u32 first = part * kChunk + threadIdx.x; first < quads; first += parts * kChunk) {
      const u32 quad = first ^ (quads - 1) / kChunk * kChunk;  // backwards, as in every odd round
      const E weight = P::kHasEq ? p.weights.get<E>(weights + quad / kChunk) : E::one();
      E corners[P::kColumns][4];
      for_given<4>(quad, [&](int c, const auto& own) {
        JF_UNROLL
        for (int i = 0; i < 4; ++i) corners[c][i] = embed<E>(own.x[i]);
      });
#pragma unroll(P::kUnrolls ? kSums : 1)
      for (int k = 0; k < kSums; ++k) {
        const auto value = [&](auto c) {
          constexpr int kColumn = c.kValue;
          const auto at = [&](int i) {
            return restricted<ColumnType<P, kColumn>>(corners[kColumn][i]);
          };
          const auto along = [](const auto& a, const auto& b, int t) {
            return t == 0 ? a : t == 1 ? b : b + (b - a);
          };
          return along(along(at(0), at(2), k / P::kPoints), along(at(1), at(3), k / P::kPoints),
                       k % P::kPoints);
        };
        P::evaluate(value, shared.tables.scalars,
                    [&](int, const auto& x) { totals[k].add(embed<Term>(x), weight); });
      }
    }
    add_across_block(totals, round);
  }

  // Leaves the block's sums in shared.sums.
  template <class T, int N>
  __device__ __forceinline__ void add_across_block(const T (&totals)[N], int round) const {
    const int lanes = lesser(i64(1) << p.pair_bits(round), kBlock), warps = ceil_div(lanes, kWarp);
    if (threadIdx.x / kWarp < warps) {
      const E weight =
          P::kHasEq ? p.weights.get<E>(p.place_weights(row, round) + threadIdx.x) : E::one();
      E sums[N];
#pragma unroll(P::kUnrolls ? N : 1)
      for (int t = 0; t < N; ++t)
        sums[t] = P::kHasEq ? totals[t].value() * weight : totals[t].value();
      JF_NO_UNROLL
      for (int distance = min(lanes, kWarp) / 2; distance > 0; distance /= 2) {
#pragma unroll(P::kUnrolls ? N : 1)
        for (int t = 0; t < N; ++t) sums[t] = sums[t] + shuffle(sums[t], threadIdx.x ^ distance);
      }
#pragma unroll(P::kUnrolls ? N : 1)
      for (int t = 0; t < N; ++t) {
        if (threadIdx.x % kWarp == 0) shared.of_warp[t][threadIdx.x / kWarp] = sums[t];
      }
    }
    __syncthreads();
    if (const int t = threadIdx.x; t < N) {
      E sum = shared.of_warp[t][0];
      for (int warp = 1; warp < warps; ++warp) sum = sum + shared.of_warp[t][warp];
      shared.sums[t] = sum;
    }
    __syncwarp();
  }

  // The last block of a row to arrive gets the sums of all, and goes on alone.
  __device__ __forceinline__ bool is_last_to_arrive(u32* arrivals, int count) {
    if (threadIdx.x < count)
      p.partials.set(row * p.partials.length + threadIdx.x * parts + part,
                     shared.sums[threadIdx.x]);
    if (threadIdx.x < kWarp) __threadfence(), __syncwarp();
    if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(arrivals, 1) == parts - 1)) return false;
    __threadfence();
    add_partials(p, row, count, parts, shared.sums);
    part = 0, parts = 1;
    return true;
  }

  // Binds the variables that no round has bound and written.
  __device__ __forceinline__ void evaluate_column(int column) const {
    const bool given = p.variables <= kFirstWrittenBinding;
    const Planes& from = given ? shared.tables.columns[column] : shared.to[column];
    const i64 length = given ? p.columns.length : 2;
    const auto entry = [&](int i) {
      return E::from_words(
          [&](int w) { return i < length && from.plane[w] ? from.plane[w][i] : 0; });
    };
    E halves[2] = {entry(0), entry(1)};
    for (int side = 0; side < 2 && given && p.variables == 2; ++side) {
      halves[side] = bind(entry(2 * side), entry(2 * side + 1), p.challenge<E>(row, 0));
    }
    p.evaluations.of_row(row)[column].set(
        0, bind(halves[0], halves[1], p.challenge<E>(row, p.variables - 1)));
  }
};

}  // namespace jf
