// The rounds of a sumcheck, by a program's generated kernel.
#include "kernels/programs/launch.cuh"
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

template <class T>
__device__ __forceinline__ Pair<T> load_pair(const BoundColumns& columns, i64 index, i64 pair) {
  const BoundColumns::Column column = columns[index];
  const auto entry = [&](i64 i) {
    return i < columns.length ? column.planes.get<T>(column.start + i) : T::zero();
  };
  return {entry(2 * pair), entry(2 * pair + 1)};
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
    bind_columns(const __grid_constant__ Sumcheck p, int round, int first, Divisor count) {
  await_earlier_kernel();
  let_next_kernel_start();
  const auto [row, in_group] = count.split(thread_index() >> p.pair_bits(round));
  if (row >= p.rows) return;
  const i64 index = first + in_group;
  const i64 pair = thread_index() & ((i64(1) << p.pair_bits(round)) - 1);
  const BoundColumns from(p, row, round);
  const BoundColumns::Column to = BoundColumns(p, row, round + 1)[index];
  const auto bind = [&](const auto& entries) {
    to.planes.set(to.start + pair,
                  entries.low + (entries.high - entries.low) * p.challenge<E>(row, round));
  };
  from[index].planes.plane[E::kWords - 1] ? bind(load_pair<E>(from, index, pair))
                                          : bind(load_pair<typename E::Base>(from, index, pair));
}

// A wide program's kernel only sums a round.
template <class E>
class WideRounds : public Rounds {
 public:
  WideRounds(Device& device, const Program& program, const Sumcheck& p, i64 set)
      : device_(device), program_(program), p_(p) {
    i64 most_parts = 0;
    for (int round = 0; round < p.rounds; ++round)
      most_parts = greater(most_parts, parts_of(round));
    p_.partials = device.allocate_rows(program.field, p.rows, p.points * most_parts);
    allocate_bound(device, program.field, p_, 1);
    with_set(set, [&]<class Set>(Set) {
      if constexpr (std::is_same_v<typename Set::Prime, typename E::Prime>)
        finish_ = finish<E, Set>;
    });
  }

  int send(int round) override {
    const int parts = parts_of(round);
    launch_generated(device_, program_, {p_.rows * parts}, p_, loops(round), round, parts);
    launch(device_, finish_, Grid{p_.rows}.starting_early(), p_, round, parts);
    return round + 1;
  }

  void bind(int round, int first, int count) override {
    const Grid grid = grid_of(p_.rows * count << p_.pair_bits(round));
    launch(device_, bind_columns<E>, grid.starting_early(), p_, round, first, Divisor(count));
  }

 private:
  static constexpr i64 kWarps = kBlock / kWarp, kMostBlocks = 2048;

  i64 tiles(int round) const { return ceil_div(i64(1) << p_.pair_bits(round), kWarp); }

  Loops loops(int round) const {
    const i64 bytes =
        p_.columns.count * kWarp * (round == 0 ? sizeof(typename E::Base) : sizeof(E));
    return loops_of(program_, p_.rows * tiles(round), bytes, kMostBlocks * kWarps);
  }

  // Blocks of a row: a power of two, which holds whole teams.
  i64 parts_of(int round) const {
    const i64 team = loops(round).team, most = i64(1) << ceil_log2(kMostBlocks / p_.rows);
    return greater(lesser(ceil_div(tiles(round) * team, kWarps), most), ceil_div(team, kWarps));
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

  // The next round's kernel binds as it reads.
  void bind(int, int, int) override {}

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
