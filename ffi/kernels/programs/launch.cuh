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

// The numbers of Program::layout. A team is the least for given columns, and for bound ones.
enum LoopLayout {
  kJobs,
  kGroups,
  kThreads,
  kTeam,
  kBoundTeam,
  kUsesInfinity,
  kTableWords,
  kResidentWarps
};

// With a team that is large enough for `tiles` tiles of rows to fill the card.
Loops loops_of(const Program& program, i64 tiles, i64 least_team, i64 largest_team);

}  // namespace jf
