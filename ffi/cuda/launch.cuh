// Every launch goes through here, so that every launch is checked.
#pragma once

#include <cuda_runtime.h>

#include <cstdlib>

#include "handlers/device.h"

namespace jf {

inline int knob(const char* name, int fallback) {  // TUNING
  const char* value = std::getenv(name);
  return value ? std::atoi(value) : fallback;
}

constexpr int kWarp = 32;
constexpr int kBlock = 256;

// Throws an Error unless `status` is success.
void check(cudaError_t status);

// Every card gives a block this much shared memory without being asked.
constexpr int kDefaultSharedBytes = 48 << 10;
void allow_all_shared_memory(const void* kernel);

// False where the kernel was compiled for a card before sm_90.
bool can_start_early(const void* kernel);

// Of the current card. A planning device must not ask.
int device_attribute(cudaDeviceAttr attribute);

// Sets `count` words to `value`. In a CUDA graph, a kernel starts sooner than a memset does.
void fill(Device& device, u32* words, i64 count, u32 value = 0);

struct Grid {
  i64 blocks;
  int threads = kBlock;
  int layers = 1;  // gridDim.y
  int shared_bytes = 0;
  bool early = false;

  // Lets the kernel start while an earlier one of the same call still runs. It must then call
  // await_earlier_kernel() before it touches memory.
  Grid starting_early() const { return {blocks, threads, layers, shared_bytes, true}; }
};

// A grid of at least `threads` threads.
inline Grid grid_of(i64 threads, int block = kBlock, int layers = 1) {
  return {ceil_div(threads, block), block, layers};
}

template <class... Parameters, class... Arguments>
void launch(Device& device, void (*kernel)(Parameters...), Grid grid,
            const Arguments&... arguments) {
  require(grid.blocks < i64(1) << 31, "the array is too large for one launch");
  if (device.planning() || grid.blocks == 0) return;
  cudaLaunchConfig_t config{dim3(grid.blocks, grid.layers), dim3(grid.threads),
                            size_t(grid.shared_bytes), cudaStream_t(device.stream())};
  cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  config.attrs = &overlap;
  config.numAttrs = device.launches++ > 0 && grid.early && knob("JF_PDL", 1) &&
                    can_start_early(reinterpret_cast<const void*>(kernel));
  if (grid.shared_bytes > kDefaultSharedBytes / 2) {  // the other half may be static
    allow_all_shared_memory(reinterpret_cast<const void*>(kernel));
  }
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

__device__ __forceinline__ void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

__device__ __forceinline__ void await_earlier_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

__device__ __forceinline__ i64 thread_index() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }

}  // namespace jf
