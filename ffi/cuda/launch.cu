#include <string>

#include "cuda/launch.cuh"

namespace jf {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clear it, or a later call would report it as its own
  std::string message = cudaGetErrorString(status);
  int ordinal;
  cudaDeviceProp card;
  if ((status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion) &&
      cudaGetDevice(&ordinal) == cudaSuccess &&
      cudaGetDeviceProperties(&card, ordinal) == cudaSuccess) {
    const std::string architecture = std::to_string(10 * card.major + card.minor);
    message += ". This build of jaxfield does not cover the " + std::string(card.name) + " (sm_" +
               architecture + "). Rebuild it in its source folder: CUDAARCHS=" + architecture +
               " JAXFIELD_CUDA=ON pip install --force-reinstall --no-deps .";
  }
  throw Error(message);
}

int device_attribute(cudaDeviceAttr attribute) {
  int ordinal, value;
  check(cudaGetDevice(&ordinal));
  check(cudaDeviceGetAttribute(&value, attribute, ordinal));
  return value;
}

bool can_start_early(const void* kernel) {
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, kernel));
  return attributes.ptxVersion >= 90;
}

// Always the same limit, so that threads that launch one kernel with different sizes do not race.
void allow_all_shared_memory(const void* kernel) {
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, kernel));
  const int most =
      device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - attributes.sharedSizeBytes;
  if (attributes.maxDynamicSharedSizeBytes == most) return;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
}

static __global__ void fill_words(u32* words, i64 count, u32 value) {
  let_next_kernel_start();
  for (int k = 0; k < 4; ++k) {
    const i64 at = (i64(blockIdx.x) * 4 + k) * kBlock + threadIdx.x;
    if (at < count) words[at] = value;
  }
}

void fill(Device& device, u32* words, i64 count, u32 value) {
  launch(device, fill_words, grid_of(ceil_div(count, 4)), words, count, value);
}

}  // namespace jf
