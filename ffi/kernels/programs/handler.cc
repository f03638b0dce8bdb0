#include <algorithm>

#include "kernels/programs/work.h"

namespace jf {

JF_EXPORT(opcode_end, kEnd);
JF_EXPORT(opcode_column, kColumn);
JF_EXPORT(opcode_scalar, kScalar);
JF_EXPORT(opcode_sum, kSum);
JF_EXPORT(opcode_multiply, kMultiply);
JF_EXPORT(opcode_product, kProduct);
JF_EXPORT(opcode_weigh, kWeigh);
JF_EXPORT(opcode_output, kOutput);
JF_EXPORT(opcode_invert, kInvert);
JF_EXPORT(opcode_is_zero, kIsZero);
JF_EXPORT(opcode_less, kLess);
JF_EXPORT(opcode_bits, kBits);

Program program_of(const Call& call) {
  const Array& code = call.operand(kCode, 1);
  require(code.own_rows == 1 && code.rows.length > 0, "a call has one code");
  FieldId field = call.operand(call.num_operands() - 1, 2).field;
  const int degree = call.attribute("degree");
  if (field.is_field()) field = {field.prime, degree, degree * field.base().words};
  Program program{field, code.data<u32>(), call.attributes("layout"), call.attribute("generated"),
                  call.attributes("cubins")};
  const Shape shifts = call.attributes("shifts");
  for (size_t t = 0; t < shifts.size() && std::ranges::max(shifts) > 0; ++t) {
    const Array& table = call.operand(call.num_operands() - shifts.size() + t, 2);
    program.shifts.insert(program.shifts.end(), table.core[0], shifts[t]);
  }
  return program;
}

Scalars scalars_of(const Call& call, const Program& program) {
  const Array& scalars = call.operand(kScalars, 2);
  require(scalars.item_bytes == 4 && (!program.field.is_field() ||
                                      scalars.core[1] == ceil_div(program.field.words, 4) * 4),
          "a scalar is an element in whole 16-byte pieces");
  return {scalars.rows};
}

std::vector<Array> tables_from(const Call& call, int first) {
  std::vector<Array> tables;
  for (int i = first; i < call.num_operands(); ++i) tables.push_back(call.operand(i, 2));
  require(!tables.empty(), "there is no table");
  return tables;
}

Columns list_columns(ListColumns& list, Device& device, const Program& program,
                     const std::vector<Array>& arrays, i64 length, bool merged) {
  int count = 0;
  const size_t first = list.tables.size();
  for (const Array& array : arrays) {
    const int columns = array.core[0];
    const bool are_built_in = array.field.is_field() && program.field.is_field();
    require((!are_built_in || array.field.prime == program.field.prime) &&
                array.core.back() == length && array.field.words <= kMaxPlanes,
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

// program, tables -> results, each [columns, length]
JF_HANDLER(fuse) {
  const Program program = program_of(call);
  const std::vector<Array> tables = tables_from(call, kOwnOperands);
  const std::vector<Array> results = results_from(call, 0, 2);
  bool merged = call.operand(kScalars, 2).own_rows == 1 && program.shifts.empty();
  for (const Array& result : results) merged &= result.core[0] == 1;
  for (const Array& table : tables) merged &= table.rows.map.identity && table.core[0] == 1;
  ListColumns list{.rows = call.rows()};
  const i64 length = tables[0].core[1];
  const Fuse p{list_columns(list, device, program, tables, length, merged),
               list_columns(list, device, program, results, length, merged),
               scalars_of(call, program), merged ? 1 : call.rows()};
  list.rows = p.rows;
  run(device, list);
  run(device, program, p);
}

}  // namespace jf
