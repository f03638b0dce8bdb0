// The rounds of a sumcheck, by a program's generated kernel.
#include "kernels/programs/launch.cuh"
#include "kernels/sumcheck/tiles.cuh"
#include "kernels/sumcheck/transcript.cuh"
#include "kernels/sumcheck/work.h"

namespace jf {
namespace {

// Makes the weights, and clears the counts of arrivals. It waits only to keep the kernels' order.
template <class E>
__global__ void prepare(const __grid_constant__ Sumcheck p, u32* arrivals, Divisor entries) {
  let_next_kernel_start();
  const auto [row, entry] = entries.split(thread_index());
  if (row < p.rows && entry < p.rounds) arrivals[row * p.rounds + entry] = 0;
  if (row < p.rows && entry < p.weights.length) p.make_weight<E>(row, entry);
  await_earlier_kernel();
}

template <class E, class Set>
__global__ void __launch_bounds__(kBlock)
    finish(const __grid_constant__ Sumcheck p, int round, int parts) {
  __shared__ E sums[kMaxPoints];
  __shared__ Transcript<E, Set> transcript;
  transcript.read_constants();
  await_earlier_kernel();
  let_next_kernel_start();
  transcript.open(p, blockIdx.x, round);
  add_partials(p, blockIdx.x, p.points, parts, sums);
  if (threadIdx.x < kWarp) transcript.finish_round(p, blockIdx.x, round, sums);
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
  p.evaluations.of_row(row)[c].set(
      0, entry(0) + (entry(1) - entry(0)) * p.challenge<E>(row, p.variables - 1));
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
    if (round > 0 && !round_binds(loops(round))) {
      const i64 team = ceil_div(columns, lesser(ceil_div(tiles(round) * columns, 8192), 8));
      launch(device_, bind_tiles<E>, grid_of(tiles(round) * team * kWarp).starting_early(), p_,
             round, Divisor(team));
    }
    launch_generated(device_, program_, {p_.rows * parts}, p_, loops(round), round, parts);
    launch(device_, finish_, Grid{p_.rows}.starting_early(), p_, round, parts);
    if (p_.proves && round == p_.rounds - 1) {
      launch(device_, bind_last<E>, grid_of(p_.rows * columns).starting_early(), p_,
             Divisor(columns));
    }
    return round + 1;
  }

 private:
  static constexpr i64 kWarps = kBlock / kWarp, kMostBlocks = 2048;

  i64 tiles(int round) const { return p_.rows * Tiles<E>::count(p_, round); }

  Loops loops(int round) const {
    return loops_of(program_, tiles(round), program_.layout[round == 0 ? kTeam : kBoundTeam],
                    kMostBlocks * kWarps);
  }

  // Blocks of a row: a power of two, which holds whole teams.
  i64 parts_of(int round) const {
    const i64 team = loops(round).team, most = i64(1) << ceil_log2(kMostBlocks / p_.rows);
    const i64 wanted = ceil_div(Tiles<E>::count(p_, round) * team, kWarps);
    return greater(lesser(wanted, most), ceil_div(team, kWarps));
  }

  Device& device_;
  const Program& program_;
  Sumcheck p_;
  void (*finish_)(Sumcheck, int, int) = finish<E, NoSet>;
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
             entries);
    }
    if (!is_small) rounds = std::make_unique<WideRounds<E>>(device, program, p, set);
  });
  if (is_small) rounds = std::make_unique<SmallRounds>(device, program, p, arrivals);
  return rounds;
}

}  // namespace jf
