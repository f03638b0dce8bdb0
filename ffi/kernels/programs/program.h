// What the kernels of a traced Python function get. NVRTC reads this too.
#pragma once

#include "field/element.h"
#include "field/planes.h"

namespace jf {

// The columns of all tables. Entries from `length` on are zero.
struct Columns {
  const Planes* planes;  // [rows of the batch, count]; a prime-field column has only its own planes
  int count;
  i64 length;

  JF_INLINE const Planes* of_row(i64 row) const { return planes + row * count; }
};

// An element of E's field, or of its prime field, in whole 16-byte pieces.
template <class E>
struct alignas(16) Padded {
  static constexpr int kPieces = ceil_div(E::kWords, 4);
  u32 words[4 * kPieces];

  template <class T>
  JF_INLINE T as() const {
    return T::from_words([&](int w) { return typename T::Word(words[w]); });
  }
};

// The run-time values of a program: captured challenges, constants and weights.
struct Scalars {
  Rows rows;  // of words

  template <class E>
  JF_INLINE const Padded<E>* of_row(i64 row) const {
    return reinterpret_cast<const Padded<E>*>(rows.plane[0] + rows.start(row));
  }
};

// The work of a generated kernel's loops, which jaxfield/programs/cuda_loops.py lays out.
struct Loops {
  struct alignas(16) Job {
    int shape, first_record, groups, before;  // `before` counts the groups of earlier jobs
  };
  const Job* jobs;  // the records follow them
  int count, size;  // of the jobs, and of all words
  int team;         // warps that share out each job for a tile of rows; a power of two

  JF_INLINE const u32* words() const { return reinterpret_cast<const u32*>(jobs + count); }
};

// Every output is the program's value at every entry.
struct Fuse {
  Columns columns, outputs;
  Scalars scalars;
  i64 rows;
};

}  // namespace jf
