#include "kernels/runs/work.h"

namespace jf {

JF_EXPORT(max_key_words, Keys::kMaxWords);
JF_EXPORT(max_count, kMaxCount);

// keys [n] -> values [size], counts [size], num_runs []
JF_HANDLER(run_length_encode) {
  const Array& counts = call.result(1, 1);
  const RunLengthEncode p{Keys(call.operand(0, 1)), Keys(call.result(0, 1)), counts.data<u32>(),
                          call.result(2, 0).data<u32>(), call.rows()};
  require(p.keys.words == p.values.words && p.values.length == counts.core[0],
          "the results do not match");
  require(p.keys.length > 0 && p.keys.length <= kMaxCount && p.values.length <= p.keys.length,
          "the length or size is out of range");
  run(device, p);
}

}  // namespace jf
