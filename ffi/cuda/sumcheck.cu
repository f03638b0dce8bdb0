// Launches a program's generated kernel if it has one. A long program has none, as it would take
// NVRTC minutes and not fit the instruction cache, and is interpreted instead.
#include <map>
#include <mutex>

#include "cuda/launch.cuh"
#include "cuda/transcript.cuh"
#include "handlers/sumcheck.h"

namespace jf {
namespace {

std::mutex generated_mutex;
std::map<std::pair<i64, int>, cudaKernel_t> generated_kernels;

template <class... Arguments>
void launch_generated(Device& device, const Program& program, const Grid& grid,
                      Arguments... arguments) {
  if (device.planning()) return;
  const int architecture = 10 * device_attribute(cudaDevAttrComputeCapabilityMajor) +
                           device_attribute(cudaDevAttrComputeCapabilityMinor);
  std::unique_lock lock(generated_mutex);
  const auto found = generated_kernels.find({program.generated, architecture});
  require(found != generated_kernels.end(),
          "this process has not traced the function, so its generated kernel is not loaded");
  lock.unlock();
  void* addresses[] = {&arguments...};
  launch_untyped(device, found->second, grid.starting_early(), addresses);
}

struct SomeTables {
  static constexpr int kMost = 12;  // to stay within 4 KiB of kernel parameters
  ListColumns::Table tables[kMost];
};

__global__ void list_columns(const __grid_constant__ SomeTables some, Planes* planes, i64 rows,
                             int count) {
  let_next_kernel_start();
  await_earlier_kernel();
  const ListColumns::Table& table = some.tables[blockIdx.y];
  if (thread_index() >= rows * table.columns) return;
  const i64 row = thread_index() / table.columns, column = thread_index() - row * table.columns;
  planes[row * count + table.first_column + column] = ListColumns::column(table, row, column);
}

// Makes the weights, and clears the counts of arrivals.
template <class E>
__global__ void prepare(const __grid_constant__ Sumcheck p, u32* arrivals, Divisor entries) {
  let_next_kernel_start();
  await_earlier_kernel();
  const auto [row, entry] = entries.split(thread_index());
  if (row >= p.rows) return;
  if (entry < p.rounds) arrivals[row * p.rounds + entry] = 0;
  if (entry < p.weights.length) p.make_weight<E>(row, entry);
}

// A thread's slots lie a block apart, in shared memory if they fit and else in scratch.
template <class E>
struct Slots {
  static_assert(sizeof(E) == sizeof(uint4));
  uint4* first;

  __device__ Slots(uint4* scratch, int slots) {
    extern __shared__ uint4 shared_slots[];
    first = (scratch ? scratch + i64(blockIdx.x) * blockDim.x * slots : shared_slots) + threadIdx.x;
  }
  template <class T>
  __device__ __forceinline__ T load(u32 slot) const {
    const uint4 v = first[slot * blockDim.x];
    return T::from_words([&](int w) { return w == 0 ? v.x : w == 1 ? v.y : w == 2 ? v.z : v.w; });
  }
  template <class T>
  __device__ __forceinline__ void store(u32 slot, const T& x) const {
    const E wide = embed<E>(x);
    first[slot * blockDim.x] = {wide.word(0), wide.word(1), wide.word(2), wide.word(3)};
  }
};

// Where the slots of a launch go.
struct SlotPlan {
  Grid grid;
  uint4* scratch = nullptr;

  // `scratch_for_all` is enough for every launch of the call.
  SlotPlan(const Device& device, Grid blocks, int slots, uint4* scratch_for_all) : grid(blocks) {
    const i64 bytes = i64(slots) * blocks.threads * sizeof(uint4);
    const bool fits = bytes <= kAlwaysFits ||
                      (!device.planning() &&
                       bytes <= device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) / 2);
    fits ? void(grid.shared_bytes = bytes) : void(scratch = scratch_for_all);
  }
  static uint4* allocate(Device& device, Grid blocks, int slots) {
    const i64 per_block = i64(slots) * blocks.threads;
    return device.allocate<uint4>(
        per_block * sizeof(uint4) > kAlwaysFits ? blocks.blocks * per_block : 0);
  }
  static constexpr i64 kAlwaysFits = 60 << 10;
};

template <class E>
struct EntryMachine : Slots<E> {
  static constexpr bool kElementwise = true;
  const Planes *columns, *outputs;
  i64 entry;

  template <class T>
  __device__ __forceinline__ T column(u32 index) const {
    return columns[index].get<T>(entry);
  }
  template <class T>
  __device__ __forceinline__ void output(u32 index, const T& x) const {
    outputs[index].set(entry, x);
  }
};

constexpr int kInterpreterBlock = 128;

template <class E>
__global__ void __launch_bounds__(kInterpreterBlock)
    interpret_entries(const __grid_constant__ Fuse p, Bytecode code, uint4* scratch,
                      Divisor length) {
  const Slots<E> slots(scratch, code.slots);
  for (i64 at = thread_index(); at < p.rows * length.value; at += i64(gridDim.x) * blockDim.x) {
    const auto [row, entry] = length.split(at);
    EntryMachine<E> machine{slots, p.columns.of_row(row), p.outputs.of_row(row), entry};
    interpret<E>(code, p.parameters, row, machine);
  }
}

template <class T>
__device__ __forceinline__ Pair<T> load_pair(const BoundColumns& columns, i64 index, i64 pair) {
  const BoundColumns::Column column = columns[index];
  const auto entry = [&](i64 i) {
    return i < columns.length ? column.planes.get<T>(column.start + i) : T::zero();
  };
  return {entry(2 * pair), entry(2 * pair + 1)};
}

template <class E>
struct LineMachine : Slots<E> {
  static constexpr bool kElementwise = false;
  BoundColumns columns;
  int count, t;
  typename E::Base t_in_field;
  i64 pair;

  template <class T>
  __device__ __forceinline__ T column(u32 index) const {
    // Programs tend to read their columns in order, and too few warps fit to hide the latency.
    if (constexpr int kAhead = 4; t == 0 && index + kAhead < count && 2 * pair < columns.length) {
      const BoundColumns::Column later = columns[index + kAhead];
      JF_UNROLL
      for (int w = 0; w < T::kWords; ++w) {
        if (later.planes.plane[w])
          asm("prefetch.global.L2 [%0];" ::"l"(later.planes.plane[w] + later.start + 2 * pair));
      }
    }
    const auto [a, b] = load_pair<T>(columns, index, pair);
    return on_line(a, b, t, t_in_field);
  }
};

// Warp t of a block evaluates 32 pairs at the point t, so the warps share their loads.
template <class E>
__global__ void __launch_bounds__(kMaxPoints* kWarp)
    interpret_round(const __grid_constant__ Sumcheck p, Bytecode code, uint4* scratch, int round,
                    int parts) {
  const i64 row = blockIdx.x / parts;
  const int part = blockIdx.x % parts, t = threadIdx.x / kWarp;
  LineMachine<E> machine{Slots<E>(scratch, code.slots), BoundColumns(p, row, round),
                         p.columns.count, t, E::Base::integer(t)};
  E sum = E::zero();
  for (i64 pair = part * kWarp + threadIdx.x % kWarp; pair >> p.pair_bits(round) == 0;
       pair += parts * kWarp) {
    machine.pair = pair;
    E value = interpret<E>(code, p.parameters, row, machine);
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
  add_partials(p, blockIdx.x, parts, sums);
  if (threadIdx.x < kWarp) transcript.finish_round(p, blockIdx.x, round, sums);
}

template <class E>
__global__ void __launch_bounds__(kBlock)
    bind_columns(const __grid_constant__ Sumcheck p, int round, Divisor count) {
  const auto [row, index] = count.split(thread_index() >> p.pair_bits(round));
  if (row >= p.rows) return;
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
void interpret_rounds(Device& device, const Program& program, Sumcheck& p, int set) {
  constexpr i64 kMostBlocks = 2048;
  const auto parts_of = [&](int round) {
    return lesser(ceil_div(i64(1) << p.pair_bits(round), kWarp), ceil_div(kMostBlocks, p.rows));
  };
  const auto grid_of_round = [&](int round) {
    return Grid{p.rows * parts_of(round), p.points * kWarp};
  };
  p.partials = device.allocate_rows(program.field, p.rows, p.points * parts_of(0));
  allocate_bound(device, program.field, p, 1);
  uint4* scratch = SlotPlan::allocate(device, grid_of_round(0),
                                      greater(program.as_given.slots, program.all_wide.slots));
  auto finisher = finish<E, NoSet>;
  with_set(set, [&](auto candidate) {
    using Set = decltype(candidate);
    if constexpr (std::is_same_v<typename Set::Prime, typename E::Prime>) finisher = finish<E, Set>;
  });
  for (int round = 0; round < p.rounds; ++round) {
    const Bytecode code = round == 0 ? program.as_given : program.all_wide;
    const SlotPlan plan(device, grid_of_round(round), code.slots, scratch);
    launch(device, interpret_round<E>, plan.grid, p, code, plan.scratch, round, parts_of(round));
    launch(device, finisher, {p.rows}, p, round, parts_of(round));
    launch(device, bind_columns<E>,
           grid_of(p.proves * p.rows * p.columns.count << p.pair_bits(round)), p, round,
           Divisor(p.columns.count));
  }
}

void launch_generated_rounds(Device& device, const Program& program, Sumcheck& p, u32* arrivals) {
  constexpr i64 kMostBlocks = 1024;
  p.partials = device.allocate_rows(
      program.field, p.rows,
      p.points * lesser(i64(1) << p.chunk_bits(0), ceil_div(kMostBlocks, p.rows)));
  allocate_bound(device, program.field, p, kFirstWrittenBinding);
  if (device.planning()) return;
  const i64 resident =
      lesser(knob("JF_RES", 2) * device_attribute(cudaDevAttrMultiProcessorCount), kMostBlocks);
  for (int first = 0, last; first < p.rounds; first = last + 1) {
    // A block alone is quicker than another launch for up to two chunks.
    const int parts = p.chunk_bits(first) <= 1
                          ? 1
                          : lesser(i64(1) << p.chunk_bits(first), ceil_div(resident, p.rows));
    last = parts == 1 || p.chunk_bits(first + 1) <= 1 ? p.rounds - 1 : first;
    launch_generated(device, program, {p.rows * parts}, p,
                     RoundLaunch{first, last, parts, arrivals});
  }
}

}  // namespace

void load_generated(i64 key, int architecture, const void* cubin) {
  cudaLibrary_t library;
  cudaKernel_t kernel;
  check(cudaLibraryLoadData(&library, cubin, nullptr, nullptr, 0, nullptr, nullptr, 0));
  check(cudaLibraryGetKernel(&kernel, library, "generated"));
  const std::lock_guard lock(generated_mutex);
  generated_kernels.emplace(std::pair(key, architecture), kernel);
}

void run(Device& device, const ListColumns& p) {
  for (size_t first = 0; first < p.tables.size(); first += SomeTables::kMost) {
    SomeTables some;
    const int count = lesser(SomeTables::kMost, p.tables.size() - first);
    i64 widest = 0;
    for (int t = 0; t < count; ++t)
      widest = greater(widest, (some.tables[t] = p.tables[first + t]).columns);
    launch(device, list_columns, grid_of(p.rows * widest, kBlock, count).starting_early(), some,
           p.planes, p.rows, p.count);
  }
}

void run(Device& device, const Program& program, const Fuse& p) {
  if (program.generated) {
    const Divisor blocks(ceil_div(p.columns.length, knob("JF_FUSE", 4) * kBlock));
    return launch_generated(device, program, {p.rows * blocks.value}, p, blocks);
  }
  constexpr i64 kMostBlocks = 2048;
  const Grid grid{lesser(ceil_div(p.rows * p.columns.length, kInterpreterBlock), kMostBlocks),
                  kInterpreterBlock};
  const SlotPlan plan(device, grid, program.as_given.slots,
                      SlotPlan::allocate(device, grid, program.as_given.slots));
  with_extension(program, [&](auto e) {
    launch(device, interpret_entries<decltype(e)>, plan.grid, p, program.as_given, plan.scratch,
           Divisor(p.columns.length));
  });
}

void run(Device& device, const Program& program, Sumcheck p, int set) {
  u32* arrivals = device.allocate<u32>(p.rows * p.rounds);
  with_extension(program, [&](auto e) {
    using E = decltype(e);
    const Divisor entries(greater(p.weights.length, p.rounds));
    launch(device, prepare<E>, grid_of(p.rows * entries.value).starting_early(), p, arrivals,
           entries);
    program.generated ? launch_generated_rounds(device, program, p, arrivals)
                      : interpret_rounds<E>(device, program, p, set);
  });
}

}  // namespace jf
