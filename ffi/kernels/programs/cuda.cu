#include <map>
#include <mutex>

#include "kernels/programs/generated.cuh"
#include "kernels/programs/launch.cuh"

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

Loops loops_of(const Program& program, i64 tiles, i64 least_team, i64 largest_team) {
  const i64 to_fill = lesser(program.layout[kResidentWarps] / tiles, program.layout[kGroups]);
  const i64 team = lesser(i64(1) << ceil_log2(greater(to_fill, least_team)), largest_team);
  return {reinterpret_cast<const Loops::Job*>(program.code), int(program.layout[kJobs]),
          int(program.layout[kTableWords]), int(team)};
}

void run(Device& device, const Program& program, const Fuse& p) {
  if (program.layout.empty()) {
    const Divisor blocks(ceil_div(p.columns.length, kFusedItems * kBlock));
    return launch_generated(device, program, {p.rows * blocks.value}, p, blocks);
  }
  const i64 tiles = ceil_div(p.rows * p.columns.length, kWarp), threads = program.layout[kThreads];
  const Loops loops = loops_of(program, tiles, program.layout[kTeam], threads / kWarp);
  launch_generated(device, program, grid_of(tiles * loops.team * kWarp, threads), p, loops,
                   Divisor(p.columns.length));
}

}  // namespace jf
