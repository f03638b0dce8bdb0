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

}  // namespace jf
