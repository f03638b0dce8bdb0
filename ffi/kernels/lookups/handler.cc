#include "kernels/lookups/work.h"

namespace jf {

// indices [n] -> counts [bins]
JF_HANDLER(histogram) {
  const Array &indices = call.operand(0, 1), &counts = call.result(0, 1);
  require(indices.item_bytes == 4, "indices must have 32 bits");
  require(indices.core[0] <= kMaxCount && counts.core[0] <= kMaxCount, "too many indices or bins");
  if (counts.core[0] > 0)
    run(device, Histogram{indices.rows, counts.data<u32>(), call.rows(), counts.core[0]});
}

// table [m], queries [n] -> places [n]
JF_HANDLER(find) {
  const Array &table = call.operand(0, 1), &places = call.result(0, 1);
  Find p{Keys(table), Keys(call.operand(1, 1)), places.data<u32>(), call.rows(), table.own_rows};
  require(p.table.words == p.queries.words && places.core[0] == p.queries.length,
          "the arrays do not match");
  require(p.table.length <= kMaxCount, "the table is too long");
  p.slot_bits = lesser(ceil_log2(p.table.length) + 2, 32);  // a quarter full at most: few probes
  p.slots = device.allocate<u64>(p.tables << p.slot_bits);
  run(device, p);
}

}  // namespace jf
