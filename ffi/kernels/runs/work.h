#pragma once

#include "runtime/keys.h"

namespace jf {

// A row of `values` and `counts` holds the runs that fit, and then zeros. It is no longer than a
// row of `keys`, which is not empty.
struct RunLengthEncode {
  Keys keys, values;
  u32 *counts, *num_runs;
  i64 rows;

  JF_INLINE void clear(i64 row, i64 run) const {
    for (int w = 0; w < values.words; ++w) values.planes[w][row * values.length + run] = 0;
    counts[row * values.length + run] = 0;
  }
};
void run(Device&, const RunLengthEncode&);

}  // namespace jf
