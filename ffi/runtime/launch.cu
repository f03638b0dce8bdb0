#include <string>

#include "runtime/launch.cuh"
#include "runtime/xla.h"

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

int cuda_driver_version() {
  int version = 0;
  cudaDriverGetVersion(&version);
  return version;
}

int device_attribute(cudaDeviceAttr attribute) {
  int ordinal, value;
  check(cudaGetDevice(&ordinal));
  check(cudaDeviceGetAttribute(&value, attribute, ordinal));
  return value;
}

void launch_untyped(Device& device, const void* kernel, const Grid& grid, void** arguments) {
  require(grid.blocks < i64(1) << 31, "the array is too large for one launch");
  if (device.planning() || grid.blocks == 0) return;
  const bool early = device.launches++ > 0 && grid.early;
  const bool large = grid.shared_bytes > kDefaultSharedBytes / 2;  // the other half may be static
  cudaFuncAttributes attributes{};
  if (early || large) check(cudaFuncGetAttributes(&attributes, kernel));
  if (large) {
    // Always the same limit, so that threads that launch one kernel with other sizes do not race.
    const int most =
        device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - attributes.sharedSizeBytes;
    if (attributes.maxDynamicSharedSizeBytes != most) {
      check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most));
    }
  }
  cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  // Code that was compiled for a card before sm_90 does not wait, whatever card it runs on.
  const cudaLaunchConfig_t config{
      dim3(grid.blocks, grid.layers), dim3(grid.threads), size_t(grid.shared_bytes),
      cudaStream_t(device.stream()),  &overlap,           early && attributes.ptxVersion >= 90};
  check(cudaLaunchKernelExC(&config, kernel, arguments));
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
