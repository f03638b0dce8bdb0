// The rounds of a sumcheck, by a program's generated kernel.
#include "field/inverse.h"
#include "kernels/programs/launch.cuh"
#include "kernels/sumcheck/tiles.cuh"
#include "kernels/sumcheck/transcript.cuh"
#include "kernels/sumcheck/work.h"

namespace jf {
namespace {

// Makes the weights and each round's 1 / (1 - z), and clears the counts of arrivals. It waits only
// to keep the kernels' order.
template <class E>
__global__ void prepare(const __grid_constant__ Sumcheck p, u32* arrivals, Divisor entries,
                        bool with_inverses) {
  let_next_kernel_start();
  const auto [row, entry] = entries.split(thread_index());
  if (row < p.rows && entry < p.rounds) arrivals[row * p.rounds + entry] = 0;
  const i64 round = p.weights.length - 1 - entry;
  if (row < p.rows && round >= p.rounds) {
    p.make_weight<E>(row, entry);
  } else if (row < p.rows && round >= 0 && with_inverses) {
    const E z = p.eq_point.get<E>(p.eq_point.start(row) + p.pair_bits(round));
    p.weights.set(row * p.weights.length + entry, inverse(E::one() - z));
  }
  await_earlier_kernel();
}

// A round's sum q at t = 0, 1, ..., degree, from its values at fewer points and at infinity.
template <class E>
struct Completion {
  using F = typename E::Base;
  int first;
  E claim, z, factor;  // q(0) = (claim - z * q(1)) * factor

  // This needs only the rounds before. `last` has the sums of the latest.
  __device__ __noinline__ void prepare(const Sumcheck& p, i64 row, int round, const E* last) {
    first = Tiles<E>::first_point(p, row, round);
    if (round == 0) return;
    F matrix[kMaxPoints * kMaxPoints];
    for (int i = 0; i < p.points * p.points; ++i) matrix[i] = p.interpolation.get<F>(i);
    claim = E::zero(), z = factor = E::one();
    JF_NO_UNROLL
    for (int k = p.points - 1; k >= 0; --k)
      claim = claim * p.challenge<E>(row, round - 1) + p.interpolated(k, last, matrix);
    if (!p.has_eq()) return;
    z = p.eq_point.get<E>(p.eq_point.start(row) + p.pair_bits(round));
    factor = p.weights.get<E>((row + 1) * p.weights.length - 1 - round);
  }

  // The difference of order `degree` is degree! times the leading coefficient.
  template <int Degree>
  __device__ __noinline__ void complete(E* sums) const {
    E values[Degree + 1], lead = sums[Degree - (first > 0)];
    JF_UNROLL
    for (int t = 0; t <= Degree; ++t)
      values[t] = t >= first && t < Degree + first / 2 ? sums[t - first] : E::zero();
    if (first == 1) values[0] = (claim - z * values[1]) * factor;
    if (first == 2) values[1] = claim;
    JF_UNROLL
    for (int t = 0; t <= Degree; ++t) sums[t] = values[t];
    JF_UNROLL
    for (int k = Degree; k > 0; --k) {
      JF_UNROLL
      for (int t = 0; t < k; ++t) values[t] = values[t + 1] - values[t];
    }
    const E rest = lead * F::integer(Degree == 2 ? 2 : Degree == 3 ? 6 : 24) - values[0];
    sums[first == 2 ? 0 : Degree] = first == 2 && Degree % 2 ? -rest : rest;
  }
};

// It starts once the round's kernel has, so all kernels before that one have ended.
template <class E, class Set>
__global__ void __launch_bounds__(kBlock)
    finish(const __grid_constant__ Sumcheck p, int round, int parts, E* kept) {
  __shared__ E sums[kMaxPoints];
  __shared__ Transcript<E, Set> transcript;
  __shared__ Completion<E> completion;
  const i64 row = blockIdx.x;
  const bool is_partial = kept, completes = is_partial && threadIdx.x == kBlock - 1;
  __threadfence();  // or else this multiprocessor's cache could hold an older round's words
  transcript.read_constants();
  transcript.open(p, row, round);
  if (completes) completion.prepare(p, row, round, kept + row * p.points);
  await_earlier_kernel();
  let_next_kernel_start();
  add_partials(p, row, p.points - (is_partial && round > 0), parts, sums);
  for_each_index<3>([&](auto k) {
    if (completes && p.points == k.kValue + 3) completion.template complete<k.kValue + 2>(sums);
  });
  __syncthreads();
  if (threadIdx.x < kWarp) transcript.finish_round(p, row, round, sums);
  for (int t = 0; completes && t < p.points; ++t) kept[row * p.points + t] = sums[t];
}

template <class E>
__global__ void __launch_bounds__(kBlock)
    bind_tiles(const __grid_constant__ Sumcheck p, int round, Divisor team) {
  await_earlier_kernel();
  let_next_kernel_start();
  const auto [tile, member] = team.split(thread_index() / kWarp);
  const int bits = greater(p.pair_bits(round) - 5, 0);
  if (tile >> bits < p.rows)
    Tiles<E>::bind(p, tile >> bits, round, tile & ((1 << bits) - 1), member, team.value);
}

template <class E>
__global__ void bind_last(const __grid_constant__ Sumcheck p, Divisor columns) {
  await_earlier_kernel();
  const auto [row, c] = columns.split(thread_index());
  if (row >= p.rows) return;
  const auto entry = [&](int i) {
    return E::from_words([&](int w) {
      if (p.variables > 1)
        return Tiles<E>::pair(p, row, 1, 0)[(c * E::kWords + w) * Tiles<E>::kEntries + i];
      const u32* plane = p.columns.of_row(row)[c].plane[w];
      return plane ? plane[i] : 0;
    });
  };
  const E slope = p.variables > 1 ? entry(1) : entry(1) - entry(0);
  p.evaluations.of_row(row)[c].set(0,
                                   entry(0) + slope * Tiles<E>::distance(p, row, p.variables - 1));
}

// A wide program's kernel sums a round. A small kernel then hashes it.
template <class E>
class WideRounds : public Rounds {
 public:
  WideRounds(Device& device, const Program& program, const Sumcheck& p, i64 set)
      : device_(device), program_(program), p_(p) {
    i64 most_parts = 0;
    for (int round = 0; round < p.rounds; ++round)
      most_parts = greater(most_parts, parts_of(round));
    p_.partials = device.allocate_rows(program.field, p.rows, p.points * most_parts);
    kept_ = device.allocate<E>(p.rows * p.points);
    const i64 tiles = p.rounds > 1 ? Tiles<E>::count(p, 1) : 0;
    p_.bound.length = tiles * p.columns.count * Tiles<E>::kColumnWords;
    p_.bound.plane[0] = device.allocate<u32>(p.rows * p_.bound.length);
    with_set(set, [&]<class Set>(Set) {
      if constexpr (std::is_same_v<typename Set::Prime, typename E::Prime>)
        finish_ = finish<E, Set>;
    });
  }

  int send(int round) override {
    const int parts = parts_of(round), columns = p_.columns.count;
    if (round > 0 && loops(round).team > warps_) {
      const i64 team = ceil_div(columns, lesser(ceil_div(tiles(round) * columns, 8192), 8));
      launch(device_, bind_tiles<E>, grid_of(tiles(round) * team * kWarp).starting_early(), p_,
             round, Divisor(team));
    }
    launch_generated(device_, program_, {p_.rows * parts, int(warps_ * kWarp)}, p_, loops(round),
                     round, parts);
    launch(device_, finish_, Grid{p_.rows}.starting_early(), p_, round, parts,
           program_.layout[kUsesInfinity] ? kept_ : nullptr);
    if (p_.proves && round == p_.rounds - 1) {
      launch(device_, bind_last<E>, grid_of(p_.rows * columns).starting_early(), p_,
             Divisor(columns));
    }
    return round + 1;
  }

 private:
  static constexpr i64 kMostBlocks = 2048;

  i64 tiles(int round) const { return p_.rows * Tiles<E>::count(p_, round); }

  Loops loops(int round) const {
    return loops_of(program_, tiles(round), program_.layout[round == 0 ? kTeam : kBoundTeam],
                    kMostBlocks * warps_);
  }

  // Blocks of a row: a power of two, which holds whole teams.
  i64 parts_of(int round) const {
    const i64 team = loops(round).team, most = i64(1) << ceil_log2(kMostBlocks / p_.rows);
    const i64 wanted = ceil_div(Tiles<E>::count(p_, round) * team, warps_);
    return greater(lesser(wanted, most), ceil_div(team, warps_));
  }

  Device& device_;
  const Program& program_;
  Sumcheck p_;
  const i64 warps_ = program_.layout[kThreads] / kWarp;  // of a block
  E* kept_;                                              // each row's latest sums
  void (*finish_)(Sumcheck, int, int, E*) = finish<E, NoSet>;
};

// A block alone is quicker than another launch for up to two chunks.
bool fits_one_block(const Sumcheck& p, int round) { return p.chunk_bits(round) <= 1; }

// A small program's kernel also binds and hashes.
class SmallRounds : public Rounds {
 public:
  SmallRounds(Device& device, const Program& program, const Sumcheck& p, u32* arrivals)
      : device_(device), program_(program), p_(p), arrivals_(arrivals) {
    const i64 parts = lesser(i64(1) << p.chunk_bits(0), ceil_div(kMostBlocks, p.rows));
    p_.partials = device.allocate_rows(program.field, p.rows,
                                       p.points * (is_double() ? p.points : 1) * parts);
    allocate_bound(device, program.field, p_, kFirstWrittenBinding);
  }

  int send(int first) override {
    if (device_.planning()) return p_.rounds;
    const i64 resident = lesser(2 * device_attribute(cudaDevAttrMultiProcessorCount), kMostBlocks);
    int last = first == 0 && is_double() ? lesser(1, p_.rounds - 1) : first;
    const int parts = fits_one_block(p_, last)
                          ? 1
                          : lesser(i64(1) << p_.chunk_bits(last), ceil_div(resident, p_.rows));
    if (parts == 1 || fits_one_block(p_, last + 1)) last = p_.rounds - 1;
    launch_generated(device_, program_, {p_.rows * parts}, p_,
                     RoundLaunch{first, last, parts, arrivals_});
    return last + 1;
  }

 private:
  static constexpr i64 kMostBlocks = 1024;
  bool is_double() const { return first_pass_is_double(p_.proves, p_.points); }

  Device& device_;
  const Program& program_;
  Sumcheck p_;
  u32* arrivals_;
};

}  // namespace

std::unique_ptr<Rounds> start_rounds(Device& device, const Program& program, const Sumcheck& p,
                                     i64 set) {
  u32* arrivals = device.allocate<u32>(p.rows * p.rounds);
  const bool is_small = program.layout.empty();
  std::unique_ptr<Rounds> rounds;
  with_extension(program.field, [&]<class E>(E) {
    const Divisor entries(greater(p.weights.length, p.rounds));
    if (p.has_eq() || (is_small && !fits_one_block(p, 0))) {
      launch(device, prepare<E>, grid_of(p.rows * entries.value).starting_early(), p, arrivals,
             entries, !is_small && p.proves);
    }
    if (!is_small) rounds = std::make_unique<WideRounds<E>>(device, program, p, set);
  });
  if (is_small) rounds = std::make_unique<SmallRounds>(device, program, p, arrivals);
  return rounds;
}

}  // namespace jf
