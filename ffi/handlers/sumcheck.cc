#include "handlers/sumcheck.h"

#include "handlers/challenger.h"

namespace jf {
namespace {

// Every call starts with these operands, and ends with its tables, each [columns, length].
enum Operand { kCode, kWideCode, kParameters, kOwnOperands };

Program program_of(const Call& call) {
  const Shape slots = call.attributes("slots");
  require(slots.size() == 2, "each code has a number of slots");
  const auto bytecode = [&](int which) {
    const Array& code = call.operand(kCode + which, 3);
    require(code.own_rows == 1 && code.rows.length > 0 && code.core[2] == 4, "that is no bytecode");
    return Bytecode{reinterpret_cast<const Instruction*>(code.data<u32>()), int(code.core[0]),
                    int(code.core[1]), int(slots[which])};
  };
  FieldId field = call.operand(call.num_operands() - 1, 2).field;
  with_prime(field, [&]<class Prime>(Prime) {
    field = {field.prime, Prime::kExtensionDegree, Prime::kExtensionDegree * Prime::kWords};
  });
  require(bytecode(0).segments == bytecode(1).segments, "the codes differ in segments");
  return {field, bytecode(0), bytecode(1), call.attribute("generated"), call.attributes("cubins")};
}

Parameters parameters_of(const Call& call) {
  const Array& parameters = call.operand(kParameters, 2);
  require(parameters.core[1] == kMaxPlanes && parameters.item_bytes == 4,
          "a parameter is four words");
  return {parameters.rows};
}

std::vector<Array> tables_from(const Call& call, int first) {
  std::vector<Array> tables;
  for (int i = first; i < call.num_operands(); ++i) tables.push_back(call.operand(i, 2));
  require(!tables.empty(), "there is no table");
  return tables;
}

// The arrays are [columns, length], or a single column of one of those. With `merged`, the rows of
// the batch count as one long row.
Columns list_columns(ListColumns& list, Device& device, const Program& program,
                     const std::vector<Array>& arrays, i64 length, bool merged = false) {
  int count = 0;
  const size_t first = list.tables.size();
  for (const Array& array : arrays) {
    const int columns = array.core.size() == 2 ? array.core[0] : 1;
    require(array.field.prime == program.field.prime && array.core.back() == length,
            "the tables differ in field or length");
    list.tables.push_back({array.rows, array.field.words, count, columns, length});
    count += columns;
  }
  Planes* planes = device.allocate<Planes>((merged ? 1 : list.rows) * count);
  for (size_t t = first; t < list.tables.size(); ++t)
    list.tables[t].planes = planes, list.tables[t].count = count;
  return {planes, count, merged ? list.rows * length : length};
}

std::vector<Array> results_from(const Call& call, int first, int core_rank) {
  std::vector<Array> results;
  for (int i = first; i < call.num_results(); ++i) results.push_back(call.result(i, core_rank));
  return results;
}

// Operands: the interpolation matrix, and eq_point [variables or 0].
Sumcheck sumcheck_of(const Call& call, Device& device, const Program& program, int first_table,
                     bool proves) {
  const Array &interpolation = call.operand(kOwnOperands, 2),
              &eq_point = call.operand(kOwnOperands + 1, 1);
  const Array& polynomials = call.result(0, 2);
  const std::vector<Array> tables = tables_from(call, first_table);
  ListColumns list{.rows = call.rows()};
  Sumcheck p{list_columns(list, device, program, tables, tables[0].core[1]), parameters_of(call),
             call.rows()};
  if (proves) {
    const std::vector<Array> evaluations = results_from(call, 4, 2);
    for (const Array& x : evaluations) require(x.field == program.field, "wrong evaluation field");
    p.evaluations = list_columns(list, device, program, evaluations, 1);
    require(p.evaluations.count == p.columns.count, "there must be an evaluation for each column");
  }
  run(device, list);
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
  i64 length = 0;
  for (int bindings = first; bindings < p.proves * p.variables; ++bindings) {
    length = greater(
        length, p.bound_start(0, bindings) + (i64(p.columns.count) << (p.variables - bindings)));
  }
  p.bound = device.allocate_rows(field, p.rows, ceil_div(length, 4) * 4);
}

// program, tables -> outputs, each [length]
JF_HANDLER(fuse) {
  const Program program = program_of(call);
  const std::vector<Array> tables = tables_from(call, kOwnOperands);
  bool merged = call.operand(kParameters, 2).own_rows == 1;
  for (const Array& table : tables) merged &= table.rows.map.identity && table.core[0] == 1;
  ListColumns list{.rows = call.rows()};
  const i64 length = tables[0].core[1];
  const Fuse p{list_columns(list, device, program, tables, length, merged),
               list_columns(list, device, program, results_from(call, 0, 1), length, merged),
               parameters_of(call), merged ? 1 : call.rows()};
  list.rows = p.rows;
  run(device, list);
  run(device, program, p);
}

// program, interpolation, eq_point, tables -> [1, coefficients]
JF_HANDLER(sumcheck_round) {
  const Program program = program_of(call);
  run(device, program, sumcheck_of(call, device, program, kOwnOperands + 2, false), -1);
}

// program, interpolation, eq_point, state, counters, tables
//   -> [variables, coefficients], point [variables], state, counters, evaluations each [columns, 1]
JF_HANDLER(sumcheck_prove) {
  const Program program = program_of(call);
  Sumcheck p = sumcheck_of(call, device, program, kOwnOperands + 4, true);
  const Array& point = call.result(1, 1);
  require(point.field == program.field && point.core[0] == p.variables, "wrong shape of the point");
  p.point = point.rows;
  p.before =
      challenger_rows(call, call.operand(kOwnOperands + 2, 1), call.operand(kOwnOperands + 3, 1));
  p.after = challenger_rows(call, call.result(2, 1), call.result(3, 1));
  run(device, program, p, SetId(call, program.field).set);
}

}  // namespace jf
