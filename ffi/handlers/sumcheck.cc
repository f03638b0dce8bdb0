#include "handlers/sumcheck.h"

#include "handlers/challenger.h"

namespace jf {
namespace {

// Every call starts with these operands, and ends with its tables, each [columns, length].
enum Operand { kCode, kWideCode, kNarrowParameters, kWideParameters, kOwnOperands };

Program program_of(const Call& call) {
  const Shape slots = call.attributes("slots");
  require(slots.size() == 2, "each code has a number of slots");
  const auto bytecode = [&](int which) {
    const Array& code = call.operand(kCode + which, 2);
    require(code.own_rows == 1 && code.core[0] > 0 && code.core[1] == 4, "that is no bytecode");
    return Bytecode{reinterpret_cast<const Instruction*>(code.data<u32>()), int(code.core[0]),
                    int(slots[which])};
  };
  const FieldId field = call.operand(kWideParameters, 1).field;
  require(field.degree > 1 && call.operand(kNarrowParameters, 1).field == field.base(),
          "wrong parameter fields");
  return {field, bytecode(0), bytecode(1), call.attribute("generated")};
}

Parameters parameters_of(const Call& call) {
  return {call.operand(kNarrowParameters, 1).rows, call.operand(kWideParameters, 1).rows};
}

std::vector<Array> tables_from(const Call& call, int first) {
  std::vector<Array> tables;
  for (int i = first; i < call.num_operands(); ++i) tables.push_back(call.operand(i, 2));
  require(!tables.empty(), "there is no table");
  return tables;
}

// With `merged`, the rows of the batch count as one long row.
Columns list_columns(Device& device, const Program& program, const std::vector<Array>& tables,
                     i64 rows, bool merged = false) {
  ListColumns list{.rows = merged ? 1 : rows};
  const i64 length = tables[0].core.back();
  for (const Array& table : tables) {
    require(table.field.prime == program.field.prime && table.core.back() == length,
            "the tables differ in field or length");
    const int columns = table.core.size() == 2 ? table.core[0] : 1;
    list.tables.push_back({table.rows, table.field.words, list.count, columns, length});
    list.count += columns;
  }
  list.planes = device.allocate<Planes>(list.rows * list.count);
  run(device, list);
  return {list.planes, list.count, merged ? rows * length : length};
}

// Operands: the interpolation matrix, and eq_point [variables or 0].
Sumcheck sumcheck_of(const Call& call, Device& device, const Program& program, int first_table,
                     bool proves) {
  const Array &interpolation = call.operand(kOwnOperands, 2),
              &eq_point = call.operand(kOwnOperands + 1, 1);
  const Array& polynomials = call.result(0, 2);
  Sumcheck p{list_columns(device, program, tables_from(call, first_table), call.rows()),
             parameters_of(call), call.rows()};
  p.variables = greater(ceil_log2(p.columns.length), 1), p.points = interpolation.core[0];
  p.proves = proves, p.rounds = proves ? p.variables : 1;
  p.interpolation = interpolation.rows, p.eq_point = eq_point.rows,
  p.polynomials = polynomials.rows;
  require(p.points >= 1 && p.points <= kMaxPoints && interpolation.core[1] == p.points &&
              interpolation.own_rows == 1 && interpolation.field == program.field.base(),
          "wrong interpolation matrix");
  require(p.variables <= kMaxVariables, "the tables are too long");
  require(eq_point.field == program.field && (!p.has_eq() || eq_point.core[0] == p.variables),
          "wrong eq point");
  require(polynomials.field == program.field && polynomials.core[0] == p.rounds &&
              polynomials.core[1] == p.coefficients(),
          "wrong shape of the round polynomials");
  if (p.has_eq()) {
    p.weights = device.allocate_rows(program.field, p.rows,
                                     p.rounds * kChunk + (i64(2) << p.chunk_bits(0)));
    p.eq_scale = device.allocate_rows(program.field, p.rows, 1);
  }
  return p;
}

}  // namespace

void allocate_bound(Device& device, FieldId field, Sumcheck& p, int first) {
  for (int bindings = first; bindings < lesser(first + 2, p.proves * p.variables); ++bindings) {
    p.bound[bindings % 2] =
        device.allocate_rows(field, p.rows, i64(p.columns.count) << (p.variables - bindings));
  }
}

// program, tables -> outputs, each [length]
JF_HANDLER(fuse) {
  const Program program = program_of(call);
  const std::vector<Array> tables = tables_from(call, kOwnOperands);
  std::vector<Array> outputs;
  for (int i = 0; i < call.num_results(); ++i) outputs.push_back(call.result(i, 1));
  bool merged = call.operand(kNarrowParameters, 1).own_rows == 1 &&
                call.operand(kWideParameters, 1).own_rows == 1;
  for (const Array& table : tables) merged &= table.rows.map.identity && table.core[0] == 1;
  const Fuse p{list_columns(device, program, tables, call.rows(), merged),
               list_columns(device, program, outputs, call.rows(), merged), parameters_of(call),
               merged ? 1 : call.rows()};
  require(p.outputs.length == p.columns.length, "the outputs differ in length from the inputs");
  run(device, program, p);
}

// program, interpolation, eq_point, tables -> [1, coefficients]
JF_HANDLER(sumcheck_round) {
  const Program program = program_of(call);
  run(device, program, sumcheck_of(call, device, program, kOwnOperands + 2, false), -1);
}

// program, interpolation, eq_point, state, counters, tables
//   -> [variables, coefficients], point [variables], evaluations [columns], state, counters
JF_HANDLER(sumcheck_prove) {
  const Program program = program_of(call);
  Sumcheck p = sumcheck_of(call, device, program, kOwnOperands + 4, true);
  const Array &point = call.result(1, 1), &evaluations = call.result(2, 1);
  require(point.field == program.field && point.core[0] == p.variables &&
              evaluations.field == program.field && evaluations.core[0] == p.columns.count,
          "wrong shape of the point or the evaluations");
  p.point = point.rows, p.evaluations = evaluations.rows;
  p.before =
      challenger_rows(call, call.operand(kOwnOperands + 2, 1), call.operand(kOwnOperands + 3, 1));
  p.after = challenger_rows(call, call.result(3, 1), call.result(4, 1));
  run(device, program, p, SetId(call, program.field).set);
}

}  // namespace jf
