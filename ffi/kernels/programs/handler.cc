#include "kernels/programs/work.h"

namespace jf {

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
  const int degree = call.attribute("degree");
  if (field.is_field()) field = {field.prime, degree, degree * field.base().words};
  require(bytecode(0).segments == bytecode(1).segments, "the codes differ in segments");
  return {field, bytecode(0), bytecode(1), call.attribute("generated"), call.attributes("cubins")};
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
    const int columns = array.core.size() == 2 ? array.core[0] : 1;
    require(array.field.prime == program.field.prime && array.core.back() == length &&
                array.field.words <= kMaxPlanes,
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

// program, tables -> outputs, each [length]
JF_HANDLER(fuse) {
  const Program program = program_of(call);
  const std::vector<Array> tables = tables_from(call, kOwnOperands);
  bool merged = call.operand(kScalars, 2).own_rows == 1;
  for (const Array& table : tables) merged &= table.rows.map.identity && table.core[0] == 1;
  ListColumns list{.rows = call.rows()};
  const i64 length = tables[0].core[1];
  const Fuse p{list_columns(list, device, program, tables, length, merged),
               list_columns(list, device, program, results_from(call, 0, 1), length, merged),
               scalars_of(call, program), merged ? 1 : call.rows()};
  list.rows = p.rows;
  run(device, list);
  run(device, program, p);
}

}  // namespace jf
