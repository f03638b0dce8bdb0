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

  // Sums the round, writes its polynomial and, in a proof, draws its challenge. A back end may go
  // on to later rounds, and then binds by itself. Gives the first round that is left.
  virtual int send(int round) = 0;

  // Binds the round's variable in `count` columns from `first` on.
  virtual void bind(int round, int first, int count) = 0;
};

// Allocates p.partials and p.bound. `set` is the Poseidon2 set if p.proves.
std::unique_ptr<Rounds> start_rounds(Device&, const Program&, const Sumcheck& p, i64 set);

// The scratch for the columns after `first` and more bindings.
void allocate_bound(Device& device, FieldId field, Sumcheck& p, int first);

// A column of the tables after some bindings, as the interpreters read it.
struct BoundColumns {
  const Planes* given;  // null between the first binding and the last
  Planes bound;
  i64 length;

  JF_INLINE BoundColumns(const Sumcheck& p, i64 row, int bindings)
      : given(bindings == 0             ? p.columns.of_row(row)
              : bindings == p.variables ? p.evaluations.of_row(row)
                                        : nullptr),
        bound(p.bound),
        length(bindings == 0 ? p.columns.length : i64(1) << (p.variables - bindings)) {
    if (given) return;
    for (u32*& plane : bound.plane) plane += p.bound_start(row, bindings);
  }

  struct Column {
    Planes planes;
    i64 start;
  };
  JF_INLINE Column operator[](i64 index) const {
    return given ? Column{given[index], 0} : Column{bound, index * length};
  }
};

}  // namespace jf
