// Every launch goes through here, so that every launch is checked.
#pragma once

#include <cuda_runtime.h>

#include <type_traits>

#include "runtime/device.h"
#include "runtime/threads.cuh"

namespace jf {

// Throws an Error unless `status` is success.
void check(cudaError_t status);

// Every card gives a block this much shared memory without being asked.
constexpr int kDefaultSharedBytes = 48 << 10;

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

// `kernel` is a __global__ function or a cudaKernel_t.
void launch_untyped(Device& device, const void* kernel, const Grid& grid, void** arguments);

template <class... Parameters>
void launch(Device& device, void (*kernel)(Parameters...), const Grid& grid,
            std::type_identity_t<Parameters>... arguments) {
  void* addresses[] = {&arguments...};
  launch_untyped(device, reinterpret_cast<const void*>(kernel), grid, addresses);
}

}  // namespace jf
