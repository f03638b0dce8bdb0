#include "kernels/lookups/work.h"
#include "runtime/launch.cuh"

namespace jf {
namespace {

constexpr int kThreads = 1024, kAtOnce = 8;

// Calls count(index) for this block's share of the indices. Threads past the end see no bin.
template <class Count>
__device__ __forceinline__ void count_indices(const u32* indices, int length, Count count) {
  for (u32 first = threadIdx.x; first < length; first += kAtOnce * blockDim.x) {
    u32 loaded[kAtOnce];
    JF_UNROLL
    for (int k = 0; k < kAtOnce; ++k) {
      loaded[k] = first + k * blockDim.x < length ? indices[first + k * blockDim.x] : ~0u;
    }
    JF_UNROLL
    for (int k = 0; k < kAtOnce; ++k) count(loaded[k]);
  }
}

// The indices of one part of one row.
struct Parts {
  Divisor per_row;
  i64 length;

  __device__ auto locate(const Histogram& p, i64 index) const {
    struct Part {
      const u32* indices;
      int length;
      u32* counts;
    };
    const auto [row, part] = per_row.split(index);
    return Part{p.indices.plane[0] + p.indices.start(row) + part * length,
                int(greater(lesser(length, p.indices.length - part * length), 0)),
                p.counts + row * p.bins};
  }
};

// A block counts one range of the bins in shared memory, where the hardware merges a warp's
// increments of one word. Blocks that read the same part are neighbours, and share it in the L2.
__global__ void __launch_bounds__(kThreads)
    count_in_ranges(const __grid_constant__ Histogram p, Parts parts, Divisor ranges, u32 range) {
  extern __shared__ u32 counts[];
  const auto [index, which] = ranges.split(blockIdx.x);
  const auto part = parts.locate(p, index);
  const u32 first = which * range, bins = lesser(range, p.bins - first);
  for (u32 bin = threadIdx.x; bin < bins; bin += blockDim.x) counts[bin] = 0;
  __syncthreads();
  count_indices(part.indices, part.length, [&](u32 bin) {
    if (bin - first < bins) atomicAdd(&counts[bin - first], 1);
  });
  __syncthreads();
  for (u32 bin = threadIdx.x; bin < bins; bin += blockDim.x) {
    if (counts[bin]) atomicAdd(&part.counts[first + bin], counts[bin]);
  }
}

// For more bins: the first bin to reach a slot in shared memory is counted there, and the others in
// global memory. A frequent bin is nearly always the first.
__global__ void __launch_bounds__(kThreads)
    count_with_cache(const __grid_constant__ Histogram p, Parts parts) {
  constexpr int kSlotBits = 12;
  constexpr u32 kFree = ~0u;
  __shared__ u32 owners[1 << kSlotBits], counts[1 << kSlotBits];
  const auto part = parts.locate(p, blockIdx.x);
  for (int slot = threadIdx.x; slot < 1 << kSlotBits; slot += blockDim.x)
    owners[slot] = kFree, counts[slot] = 0;
  __syncthreads();
  count_indices(part.indices, part.length, [&](u32 bin) {
    if (bin >= p.bins) return;
    const u32 slot = bin * 0x9e3779b9u >> (32 - kSlotBits);
    const u32 owner = atomicCAS(&owners[slot], kFree, bin);
    owner == bin || owner == kFree ? atomicAdd(&counts[slot], 1) : atomicAdd(&part.counts[bin], 1);
  });
  __syncthreads();
  for (int slot = threadIdx.x; slot < 1 << kSlotBits; slot += blockDim.x) {
    if (counts[slot]) atomicAdd(&part.counts[owners[slot]], counts[slot]);
  }
}

// For rows too short to repay a table in shared memory.
__global__ void count_directly(const __grid_constant__ Histogram p, Divisor length) {
  const auto [row, i] = length.split(thread_index());
  if (row >= p.rows) return;
  const u32 bin = p.indices.plane[0][p.indices.start(row) + i];
  if (bin < p.bins) atomicAdd(&p.counts[row * p.bins + bin], 1);
}

__global__ void insert_keys(const __grid_constant__ Find p, Divisor length) {
  const auto [which, place] = length.split(thread_index());
  if (which >= p.tables) return;
  p.insert(which, place,
           [](u64* slot, u64 expected, u64 desired) { return atomicCAS(slot, expected, desired); });
}

constexpr int kQueries = 4;  // of a thread

__global__ void look_up_keys(const __grid_constant__ Find p, Divisor team) {
  const auto [row, first] = team.split(thread_index());
  if (row < p.rows) p.look_up<kQueries>(row, first, team.value, p.queries.length);
}

}  // namespace

void run(Device& device, const Histogram& p) {
  if (device.planning()) return;
  const i64 length = p.indices.length;
  fill(device, p.counts, p.rows * p.bins);
  if (length < kThreads)
    return launch(device, count_directly, grid_of(p.rows * length), p, Divisor(length));

  constexpr i64 kMostRanges = 8, kCachedPart = 1 << 15;
  const i64 ranges =
      ceil_div(p.bins, device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) / 4);
  const auto cut = [&](i64 parts) {
    return Parts{Divisor(parts), ceil_div(length, parts * kWarp) * kWarp};
  };
  if (ranges > kMostRanges || length < p.bins) {
    const i64 parts = ceil_div(length, kCachedPart);
    return launch(device, count_with_cache, {p.rows * parts, kThreads}, p, cut(parts));
  }
  const i64 range = ceil_div(p.bins, ranges);
  const i64 blocks =
      device_attribute(cudaDevAttrMultiProcessorCount) * (range * 4 <= kDefaultSharedBytes ? 2 : 1);
  const i64 parts =
      greater(lesser(blocks / (p.rows * ranges), length / greater(range / 4, 4096)), 1);
  const int threads = length < kAtOnce * kThreads ? kBlock : kThreads;
  launch(device, count_in_ranges, {p.rows * parts * ranges, threads, 1, int(range * 4)}, p,
         cut(parts), Divisor(ranges), u32(range));
}

void run(Device& device, const Find& p) {
  fill(device, reinterpret_cast<u32*>(p.slots), 2 * p.tables << p.slot_bits, low(Find::kFree));
  launch(device, insert_keys, grid_of(p.tables * p.table.length), p, Divisor(p.table.length));
  const Divisor team(ceil_div(p.queries.length, kQueries));
  launch(device, look_up_keys, grid_of(p.rows * team.value), p, team);
}

}  // namespace jf
