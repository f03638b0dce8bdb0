#include "kernels/challenger/work.h"

namespace jf {

ChallengerRows challenger_rows(i64 width, const Array& state, const Array& counters) {
  require(state.field.degree == 1 && state.core[0] == width && counters.core[0] == 2 &&
              counters.item_bytes == 4,
          "that is no challenger");
  return {state.rows, counters.rows};
}

// state, counters, inputs [n] -> state, counters, outputs [m]
JF_HANDLER(challenger_exchange) {
  const Array &state = call.operand(0, 1), &inputs = call.operand(2, 1),
              &outputs = call.result(2, 1);
  require(inputs.field == state.field && outputs.field == state.field, "the fields differ");
  const SetId id(call, state.field);
  run(device, Exchange{id.set, challenger_rows(id.width, state, call.operand(1, 1)),
                       challenger_rows(id.width, call.result(0, 1), call.result(1, 1)), inputs.rows,
                       outputs.rows, call.rows()});
}

// state, counters -> the two words of the witness
JF_HANDLER(challenger_grind) {
  const Array& witness = call.result(0, 1);
  const i64 bits = call.attribute("bits");
  require(witness.core[0] == 2 && bits >= 0 && bits <= 32, "wrong result or number of bits");
  const SetId id(call, call.operand(0, 1).field);
  run(device, Grind{id.set, challenger_rows(id.width, call.operand(0, 1), call.operand(1, 1)),
                    reinterpret_cast<u64*>(witness.data<u32>()), call.rows(), int(bits)});
}

}  // namespace jf
