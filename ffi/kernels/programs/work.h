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
  FieldId field;        // the extension; only a generated kernel can have one that is not built in
  Bytecode as_given;    // for the columns' own fields
  Bytecode once_bound;  // for columns in the extension
  i64 generated;        // the key of its CUDA kernel, or 0 if it has none
  Shape cubins;         // of that kernel: an architecture, a length and that many numbers, for each
};

void run(Device&, const Program&, const Fuse&);

// Every call that runs a program starts with these operands, and ends with its tables, each
// [columns, length].
enum Operand { kCode, kBoundCode, kScalars, kOwnOperands };

Program program_of(const Call& call);
Scalars scalars_of(const Call& call, const Program& program);
std::vector<Array> tables_from(const Call& call, int first);
std::vector<Array> results_from(const Call& call, int first, int core_rank);

// The arrays are [columns, length], or a single column of one of those. With `merged`, the rows of
// the batch count as one long row.
Columns list_columns(ListColumns& list, Device& device, const Program& program,
                     const std::vector<Array>& arrays, i64 length, bool merged = false);

}  // namespace jf
