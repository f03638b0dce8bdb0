#pragma once

#include "kernels/programs/program.h"
#include "runtime/call.h"

namespace jf {

// Writes where each column of some tables starts, for each row of the batch.
struct ListColumns {
  struct Table {
    Rows rows;
    int words, first_column, columns;
    i64 length;
    Planes* planes;  // the list, [rows, count]
    int count;

    JF_INLINE void list(i64 row, i64 index) const {
      Planes column{};
      for (int w = 0; w < words; ++w)
        column.plane[w] = rows.plane[w] + rows.start(row) + index * length;
      planes[row * count + first_column + index] = column;
    }
  };
  std::vector<Table> tables;
  i64 rows;
};
void run(Device&, const ListColumns&);

// A program as the back ends get it.
struct Program {
  FieldId field;    // the extension; only a generated kernel can have one that is not built in
  const u32* code;  // bytecode on a CPU, and on a GPU the jobs of its loops
  // On a CPU, where the bytecode for bound columns starts. On a GPU, nothing for straight code, or
  // else a LoopLayout.
  Shape layout;
  i64 generated;  // the key of its CUDA kernel
  Shape cubins;   // of that kernel: an architecture, a length and that many numbers, for each
  std::vector<i64> shifts;  // of each column's rows, if any has one
};

// kernels/programs/cpu.cc has the format of each instruction.
enum Opcode : u32 {
  kEnd,
  kColumn,
  kScalar,
  kSum,
  kMultiply,
  kProduct,
  kWeigh,
  kOutput,
  kInvert,
  kIsZero,
  kLess,
  kBits,
};

void run(Device&, const Program&, const Fuse&);

// Every call that runs a program starts with these operands, and ends with its tables, each
// [columns, length].
enum Operand { kCode, kScalars, kOwnOperands };

Program program_of(const Call& call);
Scalars scalars_of(const Call& call, const Program& program);
std::vector<Array> tables_from(const Call& call, int first);
std::vector<Array> results_from(const Call& call, int first, int core_rank);

// The arrays are [columns, length]. With `merged`, the rows of
// the batch count as one long row.
Columns list_columns(ListColumns& list, Device& device, const Program& program,
                     const std::vector<Array>& arrays, i64 length, bool merged = false);

}  // namespace jf
