// A program that only a suitable nvcc and host compiler can build. cuda.cmake tries it.
#include <cuda_pipeline_primitives.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <span>

#if __CUDACC_VER_MAJOR__ < 13
#error "the kernels need CUDA 13"
#endif

__global__ void nothing() {}

int main() { nothing<<<1, 1>>>(); }
