// A traced Python function of table columns, and its interpreter. jaxfield/programs/bytecode.py
// writes the instructions.
#pragma once

#include "field/inverse.h"
#include "field/planes.h"

namespace jf {

// The columns of all tables. Entries from `length` on are zero.
struct Columns {
  const Planes* planes;  // [rows of the batch, count]; a prime-field column has only its own planes
  int count;
  i64 length;

  JF_INLINE const Planes* of_row(i64 row) const { return planes + row * count; }
};

// Slots and scalars hold extension elements, so that reading one needs no decision.
struct alignas(16) Instruction {
  enum Operation : u32 {
    kAdd,
    kSubtract,
    kMultiply,
    kScale,  // b is in the prime field
    kBaseAdd,
    kBaseSubtract,
    kBaseMultiply,
    kColumn,  // a is the column's number
    kBaseColumn,
    kInvert,
    kOutput,  // result is the output's number
    kBaseOutput,
  };
  u32 operation;
  u32 a, b;  // twice a slot's number, or twice a scalar's plus 1
  u32 result;
};

// A sum of `segments` programs of equal length, which can run side by side.
struct Bytecode {
  const Instruction* code;
  int segments, instructions, slots;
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

// The run-time values of a program: captured challenges and constants.
struct Scalars {
  Rows rows;  // of words

  template <class E>
  JF_INLINE const Padded<E>* of_row(i64 row) const {
    return reinterpret_cast<const Padded<E>*>(rows.plane[0] + rows.start(row));
  }
};

// Runs a segment on one element, or on one in each SIMD lane, and gives its last result. `machine`
// has fetch(operand), store(slot, x), column<T>(index) and output(index, x), and may prefetch in
// look_ahead(next instruction, instructions left).
template <class E, class Machine>
JF_KERNEL_INLINE E interpret(const Bytecode& program, int segment, Machine& machine) {
  using F = typename E::Base;
  using I = Instruction;
  const Instruction* code = program.code + segment * program.instructions;
  E result = E::zero();
  Instruction next = code[0];
  JF_NO_UNROLL
  for (int i = 1; i <= program.instructions; ++i) {
    if (i % Machine::kLookAhead == 1)
      machine.look_ahead(code + i - 1, program.instructions - i + 1);
    const Instruction now = next;
    next = code[i < program.instructions ? i : 0];
    if (now.operation == I::kColumn) {
      result = machine.template column<E>(now.a);
    } else if (now.operation == I::kBaseColumn) {
      result = embed<E>(machine.template column<F>(now.a));
    } else {
      const E a = machine.fetch(now.a), b = machine.fetch(now.b);
      const F x = {a.c[0]}, y = {b.c[0]};
      if (now.operation == I::kAdd) {
        result = a + b;
      } else if (now.operation <= I::kScale) {
        result = now.operation == I::kMultiply ? a * b : now.operation == I::kScale ? a * y : a - b;
      } else if (now.operation <= I::kBaseMultiply) {
        result = embed<E>(now.operation == I::kBaseAdd        ? x + y
                          : now.operation == I::kBaseMultiply ? x * y
                                                              : x - y);
      } else if constexpr (Machine::kElementwise) {
        if (now.operation != I::kInvert) {
          now.operation == I::kOutput ? machine.output(now.result, a)
                                      : machine.output(now.result, x);
          continue;
        }
        result = inverse(a);
      }
    }
    machine.store(now.result, result);
  }
  return result;
}

// Every output is the program's value at every entry.
struct Fuse {
  Columns columns, outputs;
  Scalars scalars;
  i64 rows;
};

}  // namespace jf
