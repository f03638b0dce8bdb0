// What the GPU's interpreters share, and the way to a generated kernel.
#pragma once

#include "kernels/programs/work.h"
#include "runtime/launch.cuh"
#include "runtime/memory.cuh"

namespace jf {

cudaKernel_t generated_kernel(const Program& program);

template <class... Arguments>
void launch_generated(Device& device, const Program& program, const Grid& grid,
                      Arguments... arguments) {
  if (device.planning()) return;
  void* addresses[] = {&arguments...};
  launch_untyped(device, generated_kernel(program), grid.starting_early(), addresses);
}

// A thread's slots lie a block apart, in shared memory if they fit and else in scratch.
template <class E, bool InShared = false>
struct Slots {
  static constexpr int kPieces = Padded<E>::kPieces;
  uint4* first;
  const Padded<E>* scalars;

  __device__ Slots(uint4* scratch, int slots, const Padded<E>* scalars) : scalars(scalars) {
    extern __shared__ uint4 shared_slots[];
    const i64 start = i64(blockIdx.x) * blockDim.x * slots * kPieces;
    first = (!InShared && scratch ? scratch + start : shared_slots) + threadIdx.x;
  }
  __device__ __forceinline__ E fetch(u32 operand) const {
    uint4 pieces[kPieces];
    JF_UNROLL
    for (int k = 0; k < kPieces; ++k) {
      if (operand % 2) {
        pieces[k] = __ldg(reinterpret_cast<const uint4*>(scalars + operand / 2) + k);
      } else {
        pieces[k] = first[(operand / 2 * kPieces + k) * blockDim.x];
      }
    }
    return E::from_words([&](int w) { return component(pieces[w / 4], w % 4); });
  }
  __device__ __forceinline__ void store(u32 slot, const E& x) const {
    const auto word = [&](int w) { return w < E::kWords ? x.word(w) : 0; };
    JF_UNROLL
    for (int k = 0; k < kPieces; ++k) {
      first[(slot * kPieces + k) * blockDim.x] = {word(4 * k), word(4 * k + 1), word(4 * k + 2),
                                                  word(4 * k + 3)};
    }
  }

  static constexpr int kLookAhead = kWarp;
  __device__ __forceinline__ void look_ahead(const Instruction*, int) const {}
};

constexpr i64 kMostInterpreterBlocks = 4096;

// Where the slots of a call's blocks go. Scratch costs memory for each block, so it serves few.
template <class E>
class SlotPlan {
 public:
  // `blocks_for(most)` is the size of the call's largest grid, given a wish for at most that many.
  template <class BlocksFor>
  SlotPlan(Device& device, int threads, int slots, BlocksFor blocks_for) : threads_(threads) {
    constexpr i64 kAlwaysFits = 60 << 10;
    if (bytes(slots) <= kAlwaysFits) return;
    uint4* memory =
        device.allocate<uint4>(blocks_for(kScratchBlocks) * bytes(slots) / sizeof(uint4));
    if (!device.planning() &&
        bytes(slots) > device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) / 2)
      scratch = memory;
  }

  i64 most_blocks() const { return scratch ? kScratchBlocks : kMostInterpreterBlocks; }
  Grid grid(i64 blocks, int slots) const {
    return {blocks, threads_, 1, scratch ? 0 : int(bytes(slots))};
  }

  uint4* scratch = nullptr;  // null if the slots are in shared memory

 private:
  static constexpr i64 kScratchBlocks = 512;
  i64 bytes(int slots) const { return i64(slots) * threads_ * sizeof(Padded<E>); }
  int threads_;
};

}  // namespace jf
