// Launches a program's generated kernel if it has one. A long program has none, as it would take
// NVRTC minutes and not fit the instruction cache, and is interpreted instead.
#include <map>
#include <mutex>

#include "cuda/generated.cuh"
#include "cuda/launch.cuh"
#include "cuda/transcript.cuh"
#include "handlers/sumcheck.h"

namespace jf {
namespace {

// The call carries its kernel, so that it also runs in a process that has not traced it.
cudaKernel_t load_generated(Shape cubins, int architecture) {
  while (!cubins.empty() && cubins[0] != architecture) cubins = cubins.subspan(2 + cubins[1]);
  require(!cubins.empty(), "this program was made for another card. Export or compile it again.");
  // Loading is no work of the stream, which XLA may be capturing.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  check(cudaThreadExchangeStreamCaptureMode(&mode));
  cudaLibrary_t library;
  const cudaError_t status =
      cudaLibraryLoadData(&library, &cubins[2], nullptr, nullptr, 0, nullptr, nullptr, 0);
  check(cudaThreadExchangeStreamCaptureMode(&mode));
  check(status);
  cudaKernel_t kernel;
  check(cudaLibraryGetKernel(&kernel, library, "generated"));
  return kernel;
}

cudaKernel_t generated_kernel(const Program& program) {
  static std::mutex mutex;
  static std::map<std::pair<i64, int>, cudaKernel_t> loaded;
  const int architecture = 10 * device_attribute(cudaDevAttrComputeCapabilityMajor) +
                           device_attribute(cudaDevAttrComputeCapabilityMinor);
  const std::lock_guard lock(mutex);
  cudaKernel_t& kernel = loaded[{program.generated, architecture}];
  return kernel ? kernel : kernel = load_generated(program.cubins, architecture);
}

template <class... Arguments>
void launch_generated(Device& device, const Program& program, const Grid& grid,
                      Arguments... arguments) {
  if (device.planning()) return;
  void* addresses[] = {&arguments...};
  launch_untyped(device, generated_kernel(program), grid.starting_early(), addresses);
}

struct SomeTables {
  static constexpr int kMost = 12;  // to stay within 4 KiB of kernel parameters
  ListColumns::Table tables[kMost];
};

// This and `prepare` need nothing from the kernels before, and wait only to keep their order.
__global__ void list_columns(const __grid_constant__ SomeTables some, i64 rows) {
  let_next_kernel_start();
  const ListColumns::Table& table = some.tables[blockIdx.y];
  if (thread_index() < rows * table.columns)
    table.list(thread_index() / table.columns, thread_index() % table.columns);
  await_earlier_kernel();
}

// Makes the weights, and clears the counts of arrivals.
template <class E>
__global__ void prepare(const __grid_constant__ Sumcheck p, u32* arrivals, Divisor entries) {
  let_next_kernel_start();
  const auto [row, entry] = entries.split(thread_index());
  if (row < p.rows && entry < p.rounds) arrivals[row * p.rounds + entry] = 0;
  if (row < p.rows && entry < p.weights.length) p.make_weight<E>(row, entry);
  await_earlier_kernel();
}

// A thread's slots lie a block apart, in shared memory if they fit and else in scratch.
template <class E, bool InShared = false>
struct Slots {
  Parameter* first;
  const Parameter* parameters;

  __device__ Slots(Parameter* scratch, int slots, const Parameter* parameters)
      : parameters(parameters) {
    extern __shared__ Parameter shared_slots[];
    first = (!InShared && scratch ? scratch + i64(blockIdx.x) * blockDim.x * slots : shared_slots) +
            threadIdx.x;
  }
  __device__ __forceinline__ E fetch(u32 operand) const {
    uint4 words;
    if (operand % 2) {
      words = __ldg(reinterpret_cast<const uint4*>(parameters + operand / 2));
    } else {
      words = *reinterpret_cast<const uint4*>(first + operand / 2 * blockDim.x);
    }
    return Parameter{words.x, words.y, words.z, words.w}.as<E>();
  }
  __device__ __forceinline__ void store(u32 slot, const E& x) const {
    *reinterpret_cast<uint4*>(first + slot * blockDim.x) = {x.word(0), x.word(1), x.word(2),
                                                            x.word(3)};
  }

  static constexpr int kLookAhead = kWarp;
  __device__ __forceinline__ void look_ahead(const Instruction*, int) const {}
};

__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

// Where the slots of a call's blocks go. Scratch costs memory for each block, so it serves few.
class SlotPlan {
 public:
  static constexpr i64 kMostBlocks = 4096;

  // `blocks_for(most)` is the size of the call's largest grid, given a wish for at most that many.
  template <class BlocksFor>
  SlotPlan(Device& device, int threads, int slots, BlocksFor blocks_for) : threads_(threads) {
    constexpr i64 kAlwaysFits = 60 << 10;
    if (bytes(slots) <= kAlwaysFits) return;
    Parameter* memory = device.allocate<Parameter>(blocks_for(kScratchBlocks) * threads * slots);
    if (!device.planning() &&
        bytes(slots) > device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) / 2)
      scratch = memory;
  }

  i64 most_blocks() const { return scratch ? kScratchBlocks : kMostBlocks; }
  Grid grid(i64 blocks, int slots) const {
    return {blocks, threads_, 1, scratch ? 0 : int(bytes(slots))};
  }

  Parameter* scratch = nullptr;  // null if the slots are in shared memory

 private:
  static constexpr i64 kScratchBlocks = 512;
  i64 bytes(int slots) const { return i64(slots) * threads_ * sizeof(Parameter); }
  int threads_;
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
    interpret_entries(const __grid_constant__ Fuse p, Bytecode code, Parameter* scratch,
                      Divisor length) {
  for (i64 at = thread_index(); at < p.rows * length.value; at += i64(gridDim.x) * blockDim.x) {
    const auto [row, entry] = length.split(at);
    EntryMachine<E> machine{Slots<E>(scratch, code.slots, p.parameters.of_row(row)),
                            p.columns.of_row(row), p.outputs.of_row(row), entry};
    interpret<E>(code, 0, machine);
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
    if (coming.operation != Instruction::kColumn &&
        coming.operation != Instruction::kNarrowColumn) {
      if ((coming.a | coming.b) % 2)
        prefetch(this->parameters + (coming.a % 2 ? coming.a : coming.b) / 2);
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
    interpret_round(const __grid_constant__ Sumcheck p, Bytecode code, Parameter* scratch,
                    int round, int parts) {
  const i64 row = blockIdx.x / parts;
  const int part = blockIdx.x % parts, t = threadIdx.x / kWarp;
  LineMachine<E, InShared> machine{
      Slots<E, InShared>(scratch, code.slots, p.parameters.of_row(row)),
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
void interpret_rounds(Device& device, const Program& program, Sumcheck& p, int set) {
  const auto parts_of = [&](int round, i64 most_blocks) {
    const i64 segments = program.as_given.segments;
    return segments * lesser(ceil_div(i64(1) << p.pair_bits(round), kWarp),
                             ceil_div(most_blocks, p.rows * segments));
  };
  const SlotPlan plan(device, p.points * kWarp,
                      greater(program.as_given.slots, program.all_wide.slots),
                      [&](i64 most) { return p.rows * parts_of(0, most); });
  p.partials =
      device.allocate_rows(program.field, p.rows, p.points * parts_of(0, SlotPlan::kMostBlocks));
  allocate_bound(device, program.field, p, 1);
  auto finisher = finish<E, NoSet>;
  with_set(set, [&](auto candidate) {
    using Set = decltype(candidate);
    if constexpr (std::is_same_v<typename Set::Prime, typename E::Prime>) finisher = finish<E, Set>;
  });
  for (int round = 0; round < p.rounds; ++round) {
    const Bytecode code = round == 0 ? program.as_given : program.all_wide;
    const int parts = parts_of(round, plan.most_blocks());
    launch(device, plan.scratch ? interpret_round<E, false> : interpret_round<E, true>,
           plan.grid(p.rows * parts, code.slots), p, code, plan.scratch, round, parts);
    launch(device, finisher, {p.rows}, p, round, parts);
    for_each_binding_group(p, round, [&](int first, int count) {
      launch(device, bind_columns<E>, grid_of(p.rows * count << p.pair_bits(round)), p, round,
             first, Divisor(count));
    });
  }
}

// A block alone is quicker than another launch for up to two chunks.
bool fits_one_block(const Sumcheck& p, int round) { return p.chunk_bits(round) <= 1; }

void launch_generated_rounds(Device& device, const Program& program, Sumcheck& p, u32* arrivals) {
  constexpr i64 kMostBlocks = 1024;
  const bool is_double = first_pass_is_double(p.proves, p.points);
  p.partials =
      device.allocate_rows(program.field, p.rows,
                           p.points * (is_double ? p.points : 1) *
                               lesser(i64(1) << p.chunk_bits(0), ceil_div(kMostBlocks, p.rows)));
  allocate_bound(device, program.field, p, kFirstWrittenBinding);
  if (device.planning()) return;
  const i64 resident = lesser(2 * device_attribute(cudaDevAttrMultiProcessorCount), kMostBlocks);
  for (int first = 0, last; first < p.rounds; first = last + 1) {
    last = first == 0 && is_double ? lesser(1, p.rounds - 1) : first;
    const int parts = fits_one_block(p, last)
                          ? 1
                          : lesser(i64(1) << p.chunk_bits(last), ceil_div(resident, p.rows));
    if (parts == 1 || fits_one_block(p, last + 1)) last = p.rounds - 1;
    launch_generated(device, program, {p.rows * parts}, p,
                     RoundLaunch{first, last, parts, arrivals});
  }
}

}  // namespace

void run(Device& device, const ListColumns& p) {
  for (size_t first = 0; first < p.tables.size(); first += SomeTables::kMost) {
    SomeTables some;
    const int count = lesser(SomeTables::kMost, p.tables.size() - first);
    i64 widest = 0;
    for (int t = 0; t < count; ++t)
      widest = greater(widest, (some.tables[t] = p.tables[first + t]).columns);
    launch(device, list_columns, grid_of(p.rows * widest, kBlock, count).starting_early(), some,
           p.rows);
  }
}

void run(Device& device, const Program& program, const Fuse& p) {
  // A generated kernel gives each row blocks of its own, which short rows would leave idle.
  if (program.generated && (p.rows == 1 || p.columns.length >= kBlock / 2)) {
    const Divisor blocks(ceil_div(p.columns.length, kFusedItems * kBlock));
    return launch_generated(device, program, {p.rows * blocks.value}, p, blocks);
  }
  const auto blocks_for = [&](i64 most) {
    return lesser(ceil_div(p.rows * p.columns.length, kInterpreterBlock), most);
  };
  const SlotPlan plan(device, kInterpreterBlock, program.as_given.slots, blocks_for);
  const Grid grid = plan.grid(blocks_for(plan.most_blocks()), program.as_given.slots);
  with_extension(program, [&](auto e) {
    launch(device, interpret_entries<decltype(e)>, grid, p, program.as_given, plan.scratch,
           Divisor(p.columns.length));
  });
}

void run(Device& device, const Program& program, Sumcheck p, int set) {
  u32* arrivals = device.allocate<u32>(p.rows * p.rounds);
  with_extension(program, [&](auto e) {
    using E = decltype(e);
    const Divisor entries(greater(p.weights.length, p.rounds));
    if (p.has_eq() || (program.generated && !fits_one_block(p, 0))) {
      launch(device, prepare<E>, grid_of(p.rows * entries.value).starting_early(), p, arrivals,
             entries);
    }
    program.generated ? launch_generated_rounds(device, program, p, arrivals)
                      : interpret_rounds<E>(device, program, p, set);
  });
}

}  // namespace jf
