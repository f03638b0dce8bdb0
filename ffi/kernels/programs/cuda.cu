// Launches a program's generated kernel if it has one. A long program has none, as it would take
// NVRTC minutes and not fit the instruction cache, and is interpreted instead.
#include <map>
#include <mutex>

#include "kernels/programs/generated.cuh"
#include "kernels/programs/interpreter.cuh"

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

struct SomeTables {
  static constexpr int kMost = 12;  // to stay within 4 KiB of kernel parameters
  ListColumns::Table tables[kMost];
};

// This needs nothing from the kernels before, and waits only to keep their order.
__global__ void list_columns(const __grid_constant__ SomeTables some, i64 rows) {
  let_next_kernel_start();
  const ListColumns::Table& table = some.tables[blockIdx.y];
  if (thread_index() < rows * table.columns)
    table.list(thread_index() / table.columns, thread_index() % table.columns);
  await_earlier_kernel();
}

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
  for (i64 at = thread_index(); at < p.rows * length.value; at += i64(gridDim.x) * blockDim.x) {
    const auto [row, entry] = length.split(at);
    EntryMachine<E> machine{Slots<E>(scratch, code.slots, p.scalars.of_row<E>(row)),
                            p.columns.of_row(row), p.outputs.of_row(row), entry};
    interpret<E>(code, 0, machine);
  }
}

}  // namespace

cudaKernel_t generated_kernel(const Program& program) {
  static std::mutex mutex;
  static std::map<std::pair<i64, int>, cudaKernel_t> loaded;
  const int architecture = 10 * device_attribute(cudaDevAttrComputeCapabilityMajor) +
                           device_attribute(cudaDevAttrComputeCapabilityMinor);
  const std::lock_guard lock(mutex);
  cudaKernel_t& kernel = loaded[{program.generated, architecture}];
  return kernel ? kernel : kernel = load_generated(program.cubins, architecture);
}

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
  const bool is_long = p.rows == 1 || p.columns.length >= kBlock / 2;
  if (program.generated && (is_long || !program.field.is_field())) {
    const Divisor blocks(ceil_div(p.columns.length, kFusedItems * kBlock));
    return launch_generated(device, program, {p.rows * blocks.value}, p, blocks);
  }
  const auto blocks_for = [&](i64 most) {
    return lesser(ceil_div(p.rows * p.columns.length, kInterpreterBlock), most);
  };
  with_extension(program.field, [&]<class E>(E) {
    const SlotPlan<E> plan(device, kInterpreterBlock, program.as_given.slots, blocks_for);
    const Grid grid = plan.grid(blocks_for(plan.most_blocks()), program.as_given.slots);
    launch(device, interpret_entries<E>, grid, p, program.as_given, plan.scratch,
           Divisor(p.columns.length));
  });
}

}  // namespace jf
