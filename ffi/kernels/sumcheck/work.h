#pragma once

#include <memory>

#include "kernels/poseidon2/work.h"
#include "kernels/programs/work.h"
#include "kernels/sumcheck/round.h"

namespace jf {

// A back end's part of a sumcheck. The handler has the loop over the rounds.
class Rounds {
 public:
  virtual ~Rounds() = default;

  // Sums the round, writes its polynomial and, in a proof, draws its challenge and binds. A back
  // end may go on to later rounds. Gives the first round that is left.
  virtual int send(int round) = 0;
};

// Allocates p.partials and p.bound. `set` is the Poseidon2 set if p.proves.
std::unique_ptr<Rounds> start_rounds(Device&, const Program&, const Sumcheck& p, i64 set);

// The scratch for the columns after `first` and more bindings.
void allocate_bound(Device& device, FieldId field, Sumcheck& p, int first);

}  // namespace jf
