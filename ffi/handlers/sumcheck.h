#pragma once

#include "field/sumcheck.h"
#include "handlers/poseidon2.h"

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
  FieldId field;      // the extension
  Bytecode as_given;  // for the columns' own fields
  Bytecode all_wide;  // for columns in the extension
  i64 generated;      // the key of its CUDA kernel, or 0 if it has none
  Shape cubins;       // of that kernel: an architecture, a length and that many numbers, for each
};

void run(Device&, const Program&, const Fuse&);

// Allocates p.partials and p.bound, and runs the rounds. `set` is the Poseidon2 set if p.proves.
void run(Device&, const Program&, Sumcheck p, int set);

// The scratch for the columns after `first` and more bindings.
void allocate_bound(Device& device, FieldId field, Sumcheck& p, int first);

// Calls bind(first column, count) for groups that must run in turn. In the second binding, the late
// columns overwrite the inputs of the early ones.
template <class Bind>
void for_each_binding_group(const Sumcheck& p, int round, Bind bind) {
  if (!p.proves) return;
  const int early = round == 1 ? p.early_columns() : p.columns.count;
  bind(0, early);
  bind(early, p.columns.count - early);
}

// A column of the tables after some bindings, as the interpreters read it.
struct BoundColumns {
  const Planes* given;  // null between the first binding and the last
  Planes bound;
  i64 length;

  JF_INLINE BoundColumns(const Sumcheck& p, i64 row, int bindings)
      : given(bindings == 0             ? p.columns.of_row(row)
              : bindings == p.variables ? p.evaluations.of_row(row)
                                        : nullptr),
        bound(p.bound),
        length(bindings == 0 ? p.columns.length : i64(1) << (p.variables - bindings)) {
    if (given) return;
    for (u32*& plane : bound.plane) plane += p.bound_start(row, bindings);
  }

  struct Column {
    Planes planes;
    i64 start;
  };
  JF_INLINE Column operator[](i64 index) const {
    return given ? Column{given[index], 0} : Column{bound, index * length};
  }
};

// Calls visit(E()) with the extension of the program's prime field.
template <class Visit>
void with_extension(const Program& program, Visit&& visit) {
  with_prime(program.field,
             [&]<class Prime>(Prime) { visit(Element<Prime, Prime::kExtensionDegree>()); });
}

}  // namespace jf
