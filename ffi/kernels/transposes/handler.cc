#include "kernels/transposes/work.h"
#include "runtime/call.h"

namespace jf {

JF_HANDLER(transpose) {
  const Array &in = call.operand(0, 3), &out = call.result(0, 3);
  require(in.field == out.field && in.item_bytes == out.item_bytes, "element types differ");
  require(in.rows.map.identity && out.core[0] == in.core[1] && out.core[1] == in.core[0] &&
              out.core[2] == in.core[2],
          "the result does not have the transposed shape");
  const i64 bytes = in.core[2] * in.item_bytes;
  require(bytes % 4 == 0, "an element must be a whole number of 32-bit words");
  if (in.rows.length == 0) return;
  run(device,
      Transpose{in.rows, out.rows, in.field.words, call.rows(), in.core[0], in.core[1], bytes / 4});
}

}  // namespace jf
