#include "kernels/elementwise/work.h"
#include "runtime/call.h"

namespace jf {
namespace {

// Adds an axis outside the others, or merges it with the outermost where their strides allow.
void add_axis(Binary& p, i64 size, const i64 (&strides)[2]) {
  if (size == 1) return;
  if (p.rank > 0) {
    Binary::Axis& last = p.axes[p.rank - 1];
    if (strides[0] == last.stride[0] * last.size.value &&
        strides[1] == last.stride[1] * last.size.value) {
      last.size = Divisor(last.size.value * size);
      return;
    }
  }
  require(p.rank < Binary::kMaxAxes, "the operands have too many separate axes");
  p.axes[p.rank++] = {Divisor(size), {strides[0], strides[1]}};
}

void require_inside(i64 offset, Shape shape, Shape strides, i64 length) {
  require(strides.size() == shape.size(), "there must be one stride for each axis");
  __int128 first = offset, last = offset;
  for (size_t k = 0; k < shape.size(); ++k) {
    (strides[k] < 0 ? first : last) += __int128(strides[k]) * (shape[k] - 1);
  }
  require(first >= 0 && last < length, "a view reaches outside its array");
}

// Two windows on [n] and [m] -> the windows' shape. Batch axes broadcast as ever, so an operation
// without views has empty window shapes, and n = m = 1.
void binary(const Call& call, Device& device, Operation operation, bool negated = false) {
  const Shape strides[2] = {call.attributes("strides_a"), call.attributes("strides_b")};
  const Shape offsets = call.attributes("offsets");
  const Array& out = call.result(0, strides[0].size());
  const Array* in[2] = {&call.operand(0, 1), &call.operand(1, 1)};
  require(offsets.size() == 2, "there must be two offsets");
  Binary p{.operation = operation, .out = out.rows, .count = call.rows() * out.rows.length};
  if (p.count == 0) return;
  p.negated = negated;
  for (int k = 0; k < 2; ++k) {
    require_inside(offsets[k], out.core, strides[k], in[k]->core[0]);
    require(in[k]->item_bytes == 4, "operands must have 32-bit words");
    p.fields[k] = in[k]->field, p.in[k] = in[k]->rows, p.origin.of[k] = offsets[k];
  }
  require(is_comparison(operation) ? out.item_bytes == 1
                                   : out.field == in[0]->field && out.item_bytes == 4,
          "wrong result type");
  if (p.fields[0].is_field() && !p.fields[1].is_field()) {
    p.exponent_bits = call.attribute("exponent_bits");
    const int words = exponent_words(p.fields[0].words);
    require(p.exponent_bits <= 32 * lesser(p.fields[1].words, words), "too many exponent bits");
    // Planes past the exponent's own are loaded, but none of their bits is used.
    for (int w = p.fields[1].words; w < words; ++w) p.in[1].plane[w] = p.in[1].plane[0];
    p.fields[1].words = words;
  }

  for (int k = int(out.core.size()) - 1; k >= 0; --k) {
    add_axis(p, out.core[k], {strides[0][k], strides[1][k]});
  }
  i64 inside[2] = {in[0]->core[0], in[1]->core[0]};
  for (int k = int(out.batch.size()) - 1; k >= 0; --k) {
    const i64 own[2] = {in[0]->batch[k], in[1]->batch[k]};
    add_axis(p, out.batch[k], {own[0] == 1 ? 0 : inside[0], own[1] == 1 ? 0 : inside[1]});
    inside[0] *= own[0], inside[1] *= own[1];
  }
  p.rank = greater(p.rank, 1);
  run(device, p);
}

}  // namespace

JF_HANDLER(add) { binary(call, device, Operation::kAdd); }
JF_HANDLER(subtract) { binary(call, device, Operation::kSubtract); }
JF_HANDLER(multiply) { binary(call, device, Operation::kMultiply); }
JF_HANDLER(divide) { binary(call, device, Operation::kDivide); }
JF_HANDLER(power) { binary(call, device, Operation::kPower); }
JF_HANDLER(minimum) { binary(call, device, Operation::kMinimum); }
JF_HANDLER(maximum) { binary(call, device, Operation::kMaximum); }
JF_HANDLER(equal) { binary(call, device, Operation::kEqual); }
JF_HANDLER(not_equal) { binary(call, device, Operation::kEqual, true); }
JF_HANDLER(less) { binary(call, device, Operation::kLess); }
JF_HANDLER(less_equal) { binary(call, device, Operation::kLessEqual); }

// [] -> []
JF_HANDLER(inverse) {
  const Array &in = call.operand(0, 0), &out = call.result(0, 0);
  require(in.field == out.field && in.rows.map.identity, "the result must be like the operand");
  run(device, Inverse{in.field, in.rows, out.rows, call.rows()});
}

}  // namespace jf
