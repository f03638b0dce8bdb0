// The way to a generated kernel.
#pragma once

#include "kernels/programs/work.h"
#include "runtime/launch.cuh"

namespace jf {

cudaKernel_t generated_kernel(const Program& program);

template <class... Arguments>
void launch_generated(Device& device, const Program& program, const Grid& grid,
                      Arguments... arguments) {
  if (device.planning()) return;
  void* addresses[] = {&arguments...};
  launch_untyped(device, generated_kernel(program), grid.starting_early(), addresses);
}

// The loops for `tiles` tiles of rows, each of which reads `tile_bytes`. The team is large enough
// that a few tiles fill the card, and that the tiles in progress fit its L2 cache.
Loops loops_of(const Program& program, i64 tiles, i64 tile_bytes, i64 largest_team);

}  // namespace jf
