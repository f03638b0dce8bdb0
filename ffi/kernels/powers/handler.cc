#include <cstdint>

#include "kernels/powers/work.h"
#include "runtime/call.h"

namespace jf {

// [] -> [length]
JF_HANDLER(short_powers) {
  const Array &x = call.operand(0, 0), &out = call.result(0, 1);
  require(x.field == out.field && x.rows.map.identity, "the result must be like the operand");
  require(out.core[0] <= INT32_MAX, "the rows are too long");
  run(device, ShortPowers{x.field, x.rows, out.rows, call.rows()});
}

}  // namespace jf
