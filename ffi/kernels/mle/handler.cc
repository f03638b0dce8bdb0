#include <algorithm>

#include "kernels/mle/work.h"
#include "kernels/reductions/work.h"
#include "runtime/call.h"

namespace jf {
namespace {

EqTables tables_for(const Array& point) {
  EqTables tables{.point = {point.rows, point.field}, .rows = point.own_rows};
  tables.point.map = RowMap();
  return tables;
}

const Rows& add_table(EqTables& tables, const Rows& out, i64 first_variable, i64 variables) {
  require(tables.count < EqTables::kMaxTables, "the table is too long");
  tables.tables[tables.count] = {out, first_variable, variables};
  return tables.tables[tables.count++].out;
}

// How many of the last `variables` to bind in the next pass over a table.
int variables_in_pass(int variables, i64 entries_per_point) {
  // Up to 2^11 weights stay in the L1 cache. They cost `variables` products each to make, so there
  // are fewer where a point serves few entries.
  const int work = ceil_log2(entries_per_point);
  const int most = std::clamp(std::max((work + 1) / 2, work - 8), 3, 11);
  const int passes = ceil_div(variables, most);
  // Long segments are cheaper, but a GPU needs thousands of them.
  const int least = work > 24 ? most : most - 1;
  return passes <= 1 ? variables : std::max<int>(ceil_div(variables, passes), least);
}

// What the folds share: table [entries], scalar [] -> [pairs]
Bind bind_of(const Call& call, bool interpolate) {
  const Array &table = call.operand(0, 1), &scalar = call.operand(1, 0), &out = call.result(0, 1);
  const bool neighbours = call.attribute("neighbours");
  const i64 entries = table.core[0], pairs = out.core[0];
  require(out.field == common(table.field, scalar.field), "wrong result field");
  require(neighbours ? pairs == ceil_div(entries, 2) : pairs <= entries && entries <= 2 * pairs,
          "wrong result length");
  return {.table = {table.rows, table.field},
          .scalar = {scalar.rows, scalar.field},
          .out = out.rows,
          .rows = call.rows(),
          .interpolate = interpolate,
          .neighbours = neighbours};
}

}  // namespace

// point [n] -> [2^n]
JF_HANDLER(partial_lagrange) {
  const Array &point = call.operand(0, 1), &out = call.result(0, 1);
  const i64 variables = point.core[0], rows = call.rows();
  require(variables < 48 && out.core[0] == i64(1) << variables, "the result must be 2^n long");
  require(point.rows.map.identity && out.field == point.field, "wrong result batch or field");
  EqTables tables = tables_for(point);
  constexpr i64 kTooSmallToSplit = 1 << 8;
  if (variables < 3 || rows * out.core[0] <= kTooSmallToSplit) {
    add_table(tables, out.rows, 0, variables);
    return run(device, tables);
  }
  const auto half = [&](i64 first, i64 count) {
    return add_table(tables, device.allocate_rows(out.field, rows, i64(1) << count), first, count);
  };
  const i64 high = variables / 2;
  const OuterProduct product{out.field, half(0, high), half(high, variables - high), out.rows,
                             rows};
  run(device, tables);
  run(device, product);
}

// high [ceil(n / 2^k)], low [2^k] -> [n]
JF_HANDLER(outer) {
  const Array &high = call.operand(0, 1), &low = call.operand(1, 1), &out = call.result(0, 1);
  require(high.field == out.field && low.field == out.field, "the fields differ");
  require(high.rows.map.identity && low.rows.map.identity, "the batches differ");
  require(low.core[0] == i64(1) << ceil_log2(low.core[0]) &&
              high.core[0] == ceil_div(out.core[0], low.core[0]),
          "wrong lengths");
  run(device, OuterProduct{out.field, high.rows, low.rows, out.rows, call.rows()});
}

// table [entries], point [k] -> [ceil(entries / 2^k)]
// Each pass is a dot product of short segments with the eq table of the last few variables, so the
// table of the whole point is never built.
JF_HANDLER(fix_last_variables) {
  const Array &table = call.operand(0, 1), &point = call.operand(1, 1), &out = call.result(0, 1);
  const i64 rows = call.rows();
  require(out.field == common(table.field, point.field), "wrong result field");
  require(out.core[0] == ceil_div(table.core[0], i64(1) << lesser(point.core[0], 62)),
          "wrong result length");
  if (out.core[0] == 0) return;

  EqTables tables = tables_for(point);
  tables.monomial = call.attribute("monomial");
  std::vector<SegmentDot> passes;
  FieldRows in{table.rows, table.field};
  const i64 entries_per_point = rows / point.own_rows * in.length;
  for (i64 unbound = point.core[0];;) {
    // Variables beyond the table's own meet only zero bits, and all go into the last pass.
    const int useful = lesser(unbound, ceil_log2(in.length));
    const int bits = variables_in_pass(useful, entries_per_point);
    const bool last = bits == useful;
    const i64 variables = last ? unbound : bits, segment = lesser(i64(1) << bits, in.length);
    unbound -= variables;
    FieldRows weights{device.allocate_rows(point.field, point.own_rows, segment), point.field};
    add_table(tables, weights, unbound, variables);
    weights.map = point.rows.map;
    const Rows next =
        last ? out.rows : device.allocate_rows(out.field, rows, ceil_div(in.length, segment));
    passes.emplace_back(in, weights, SegmentDot::Weights::kRepeated, rows, segment, next);
    if (last) break;
    in = {next, out.field};
  }
  run(device, tables);
  for (const SegmentDot& pass : passes) run(device, pass);
}

// a [n], b [n] -> []
JF_HANDLER(eq) {
  const Array &a = call.operand(0, 1), &b = call.operand(1, 1), &out = call.result(0, 0);
  require(a.core[0] == b.core[0], "the points differ in length");
  require(a.field == out.field && b.field == out.field, "the fields differ");
  run(device, EqPolynomial{out.field, a.rows, b.rows, out.rows, call.rows()});
}

// threshold [2] -> [entries]
JF_HANDLER(partial_geq) {
  const Array &threshold = call.operand(0, 1), &out = call.result(0, 1);
  require(threshold.core[0] == 2 && threshold.rows.map.identity, "a threshold is two words");
  require(out.core[0] == i64(1) << ceil_log2(out.core[0]), "the result must be 2^n long");
  StepTable step{threshold.data<u32>(), out.rows, call.rows(), out.field.words};
  with_field(out.field, [&]<class E>(E) {
    for (int w = 0; w < E::kWords; ++w) step.one[w] = E::one().word(w);
  });
  run(device, step);
}

// table [2n], scalar [], high [n / L], low [L] -> [n]
JF_HANDLER(fri_fold) {
  Bind bind = bind_of(call, false);
  const Array &high = call.operand(2, 1), &low = call.operand(3, 1);
  require(high.field == bind.table.field.base() && low.field == high.field, "wrong twiddle field");
  bind.high = high.rows, bind.low = low.rows, bind.low_bits = ceil_log2(low.core[0]);
  require(low.core[0] == i64(1) << bind.low_bits && high.core[0] * low.core[0] == bind.out.length &&
              bind.table.length == 2 * bind.out.length && (bind.low_bits >= 4 || high.core[0] == 1),
          "wrong twiddle lengths");
  run(device, bind);
}

// table [entries], scalar [] and optionally padding [] -> [pairs]
JF_HANDLER(bind) {
  Bind bind = bind_of(call, call.attribute("interpolate"));
  if (call.num_operands() > 2) {
    require(call.operand(2, 0).field == bind.table.field, "wrong padding field");
    bind.padding = call.operand(2, 0).rows;
  }
  if (bind.neighbours && bind.table.length % 2 == 0 && bind.table.map.identity &&
      call.operand(1, 0).own_rows == 1) {
    // No pair crosses the end of a row, so many short rows are one long row.
    bind.table.length *= bind.rows;
    bind.out.length *= bind.rows;
    bind.rows = 1;
  }
  if (bind.out.length > 0) run(device, bind);
}

}  // namespace jf
