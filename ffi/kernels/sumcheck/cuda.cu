// The rounds of a sumcheck, by the program's generated kernel or else by an interpreter.
#include "kernels/programs/interpreter.cuh"
#include "kernels/sumcheck/transcript.cuh"
#include "kernels/sumcheck/work.h"

namespace jf {
namespace {

__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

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

template <class E, bool InShared>
struct LineMachine : Slots<E, InShared> {
  static constexpr bool kElementwise = false;
  BoundColumns columns;
  int t;
  typename E::Base t_in_field;
  i64 pair;

  // Too few warps fit to hide any latency, so each lane fetches what one coming instruction needs.
  __device__ __forceinline__ void look_ahead(const Instruction* next, int left) const {
    const int own = kWarp + threadIdx.x % kWarp;
    if (own + kWarp < left) prefetch(next + own + kWarp);
    if (own >= left) return;
    const Instruction coming = next[own];
    if (coming.operation != Instruction::kColumn && coming.operation != Instruction::kBaseColumn) {
      if ((coming.a | coming.b) % 2)
        prefetch(this->scalars + (coming.a % 2 ? coming.a : coming.b) / 2);
      return;
    }
    const BoundColumns::Column column = columns[coming.a];
    const i64 first = 2 * (pair - pair % kWarp);
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w) {
      for (int i = 0; i < 2 * kWarp && first + i < columns.length && column.planes.plane[w];
           i += 16) {
        prefetch(column.planes.plane[w] + column.start + first + i);
      }
    }
  }

  template <class T>
  __device__ __forceinline__ T column(u32 index) const {
    const auto [a, b] = load_pair<T>(columns, index, pair);
    return on_line(a, b, t, t_in_field);
  }
};

// Warp t of a block evaluates 32 pairs at the point t, so the warps share their loads.
template <class E, bool InShared>
__global__ void __launch_bounds__(kMaxPoints* kWarp)
    interpret_round(const __grid_constant__ Sumcheck p, Bytecode code, uint4* scratch, int round,
                    int parts) {
  const i64 row = blockIdx.x / parts;
  const int part = blockIdx.x % parts, t = threadIdx.x / kWarp;
  LineMachine<E, InShared> machine{
      Slots<E, InShared>(scratch, code.slots, p.scalars.of_row<E>(row)),
      BoundColumns(p, row, round), t, E::Base::integer(t)};
  E sum = E::zero();
  for (i64 pair = part / code.segments * kWarp + threadIdx.x % kWarp;
       (pair - pair % kWarp) >> p.pair_bits(round) == 0; pair += parts / code.segments * kWarp) {
    machine.pair = pair;
    E value = interpret<E>(code, part % code.segments, machine);
    if (pair >> p.pair_bits(round)) break;  // it ran only to help its warp prefetch
    if (p.has_eq()) {
      value = value * p.weights.get<E>(p.place_weights(row, round) + pair % kChunk) *
              p.weights.get<E>(p.chunk_weights(row, round) + pair / kChunk);
    }
    sum = sum + value;
  }
  sum = team_sum(sum, kWarp);
  if (threadIdx.x % kWarp == 0) p.partials.set(row * p.partials.length + t * parts + part, sum);
}

template <class E, class Set>
__global__ void __launch_bounds__(kBlock)
    finish(const __grid_constant__ Sumcheck p, int round, int parts) {
  __shared__ E sums[kMaxPoints];
  __shared__ Transcript<E, Set> transcript;
  transcript.read_constants();
  transcript.open(p, blockIdx.x, round);
  add_partials(p, blockIdx.x, p.points, parts, sums);
  if (threadIdx.x < kWarp) transcript.finish_round(p, blockIdx.x, round, sums);
}

template <class E>
__global__ void __launch_bounds__(kBlock)
    bind_columns(const __grid_constant__ Sumcheck p, int round, int first, Divisor count) {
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

template <class E>
class InterpretedRounds : public Rounds {
 public:
  InterpretedRounds(Device& device, const Program& program, const Sumcheck& p, i64 set)
      : device_(device),
        program_(program),
        p_(p),
        plan_(device, p.points * kWarp, greater(program.as_given.slots, program.once_bound.slots),
              [&](i64 most) { return p.rows * parts_of(0, most); }) {
    p_.partials =
        device.allocate_rows(program.field, p.rows, p.points * parts_of(0, kMostInterpreterBlocks));
    allocate_bound(device, program.field, p_, 1);
    with_set(set, [&]<class Set>(Set) {
      if constexpr (std::is_same_v<typename Set::Prime, typename E::Prime>)
        finish_ = finish<E, Set>;
    });
  }

  int send(int round) override {
    const Bytecode code = round == 0 ? program_.as_given : program_.once_bound;
    const int parts = parts_of(round, plan_.most_blocks());
    launch(device_, plan_.scratch ? interpret_round<E, false> : interpret_round<E, true>,
           plan_.grid(p_.rows * parts, code.slots), p_, code, plan_.scratch, round, parts);
    launch(device_, finish_, {p_.rows}, p_, round, parts);
    return round + 1;
  }

  void bind(int round, int first, int count) override {
    launch(device_, bind_columns<E>, grid_of(p_.rows * count << p_.pair_bits(round)), p_, round,
           first, Divisor(count));
  }

 private:
  i64 parts_of(int round, i64 most_blocks) const {
    const i64 segments = program_.as_given.segments;
    return segments * lesser(ceil_div(i64(1) << p_.pair_bits(round), kWarp),
                             ceil_div(most_blocks, p_.rows * segments));
  }

  Device& device_;
  const Program& program_;
  Sumcheck p_;
  SlotPlan<E> plan_;
  void (*finish_)(Sumcheck, int, int) = finish<E, NoSet>;
};

// A block alone is quicker than another launch for up to two chunks.
bool fits_one_block(const Sumcheck& p, int round) { return p.chunk_bits(round) <= 1; }

class GeneratedRounds : public Rounds {
 public:
  GeneratedRounds(Device& device, const Program& program, const Sumcheck& p, u32* arrivals)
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
  std::unique_ptr<Rounds> rounds;
  with_extension(program.field, [&]<class E>(E) {
    const Divisor entries(greater(p.weights.length, p.rounds));
    if (p.has_eq() || (program.generated && !fits_one_block(p, 0))) {
      launch(device, prepare<E>, grid_of(p.rows * entries.value).starting_early(), p, arrivals,
             entries);
    }
    if (!program.generated)
      rounds = std::make_unique<InterpretedRounds<E>>(device, program, p, set);
  });
  if (program.generated) rounds = std::make_unique<GeneratedRounds>(device, program, p, arrivals);
  return rounds;
}

}  // namespace jf
