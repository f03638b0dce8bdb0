#include <utility>

#include "kernels/reductions/work.h"
#include "runtime/call.h"

namespace jf {

SegmentDot::SegmentDot(const FieldRows& x, const FieldRows& y, Weights weights, i64 rows,
                       i64 segment, const Planes& out)
    : x(x),
      y(y),
      out(out),
      segment(segment),
      weighted(weights != Weights::kOnes),
      repeated(weights == Weights::kRepeated) {
  require(segment >= 1 && segment <= kMaxSegment, "segment length out of range");
  segments = greater(ceil_div(x.length, segment), 1);
  rows_per_run_ = weighted ? rows_sharing(y.map, rows) : rows;
  const bool alongside = weights == Weights::kAlongside;
  groups_per_run_ = Divisor(alongside ? segments : 1);
  members_per_row_ = Divisor(alongside ? 1 : segments);
  groups = rows / rows_per_run_ * groups_per_run_.value;
  members = rows_per_run_ * members_per_row_.value;
}

namespace {

// The operands of sum(x * y), or of sum(x) if the call has no y.
struct Terms {
  FieldRows x, y;
  bool weighted;

  static Terms of_sum(const Rows& x, FieldId field) {
    return {{x, field}, {{}, field.base()}, false};
  }

  static Terms of(const Call& call, int core_rank) {
    const Array& x = call.operand(0, core_rank);
    Terms terms = of_sum(x.rows, x.field);
    if (call.num_operands() > 1) {
      const Array& y = call.operand(1, core_rank);
      require(y.core[0] >= x.core[0], "y is shorter than x");
      terms = {terms.x, {y.rows, y.field}, true};
    }
    require(call.result(0, core_rank - 1).field == terms.field(), "wrong result field");
    return terms;
  }

  FieldId field() const { return common(x.field, y.field); }
};

}  // namespace

// [n] and optionally [at least n] -> []
JF_HANDLER(dot_rows) {
  const i64 rows = call.rows();
  Terms terms = Terms::of(call, 1);
  if (terms.weighted && terms.x.length == terms.y.length &&
      rows_sharing(terms.x.map, rows) > rows_sharing(terms.y.map, rows)) {
    std::swap(terms.x, terms.y);
  }
  constexpr i64 kSegment = 2048;
  while (true) {
    const auto weights =
        terms.weighted ? SegmentDot::Weights::kAlongside : SegmentDot::Weights::kOnes;
    const bool last = terms.x.length <= kSegment;
    const Rows out =
        last ? call.result(0, 0).rows
             : device.allocate_rows(terms.field(), rows, ceil_div(terms.x.length, kSegment));
    const i64 segment = last ? greater(terms.x.length, 1) : kSegment;
    run(device, SegmentDot(terms.x, terms.y, weights, rows, segment, out));
    if (last) return;
    terms = Terms::of_sum(out, terms.field());
  }
}

// [depth, width] and optionally [depth, width or 1] -> [width]
JF_HANDLER(dot_columns) {
  Terms terms = Terms::of(call, 2);
  const Array& result = call.result(0, 1);
  const i64 rows = call.rows(), width = call.operand(0, 2).core[1];
  const i64 y_width = terms.weighted ? call.operand(1, 2).core[1] : 1;
  require(result.core[0] == width && (y_width == width || y_width == 1), "widths differ");
  if (width == 0) return;
  for (i64 depth = call.operand(0, 2).core[0];;) {
    // Split the depth until there are enough separate sums to fill a GPU. The parts of a large
    // input stay deep, so that the partial sums are a few percent of it.
    constexpr i64 kEnoughSums = 1 << 20, kLargeInput = 1 << 22, kMaxTerms = 1 << 30;
    const i64 least_depth = rows * depth * width > kLargeInput ? 128 : 16;
    const i64 splits =
        greater(lesser(depth / least_depth, kEnoughSums / (rows * width)), depth / kMaxTerms + 1);
    const Rows out =
        splits == 1 ? result.rows : device.allocate_rows(terms.field(), rows, splits * width);
    run(device,
        ColumnDot{terms.x, terms.y, out, rows, depth, width, splits, terms.weighted, y_width == 1});
    if (splits == 1) return;
    terms = Terms::of_sum(out, terms.field());
    depth = splits;
  }
}

}  // namespace jf
