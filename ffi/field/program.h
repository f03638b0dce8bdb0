// A traced Python function of table columns, and its interpreter. jaxfield/_native/bytecode.py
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

struct alignas(16) Instruction {
  enum Operation : u32 { kCopy, kAdd, kSubtract, kMultiply, kInvert, kOutput };
  enum Source : u32 { kPrevious, kSlot, kParameter, kColumn };

  // Bit 0 is set for a value in the extension, bits 1 and 2 are its Source, and the rest an index.
  struct Value {
    u32 bits;
    JF_INLINE bool is_wide() const { return bits & 1; }
    JF_INLINE u32 source() const { return bits >> 1 & 3; }
    JF_INLINE u32 index() const { return bits >> 3; }
  };

  u32 operation;
  Value a, b;  // of a product with one factor in the extension, that is a
  Value
      result;  // a slot, or kPrevious if only the next instruction reads it; or an output's number
};

// The run-time values of a program: captured challenges and constants.
struct Parameters {
  Rows narrow, wide;  // in the prime field, and in the extension
};

struct Bytecode {
  const Instruction* code;
  int instructions, slots;
};

// Runs the code on one element, or on one in each SIMD lane, and gives its last result. `machine`
// has load<T>(slot), store(slot, x), column<T>(index) and output(index, x).
template <class E, class Machine>
JF_KERNEL_INLINE E interpret(const Bytecode& program, const Parameters& parameters, i64 row,
                             Machine& machine) {
  using F = typename E::Base;
  const i64 narrow_start = parameters.narrow.start(row), wide_start = parameters.wide.start(row);
  E previous = E::zero();
  const auto fetch = [&](Instruction::Value value) __attribute__((always_inline)) {
    const u32 index = value.index();
    if (value.source() == Instruction::kPrevious) return previous;
    if (value.source() == Instruction::kSlot) {
      return value.is_wide() ? machine.template load<E>(index)
                             : embed<E>(machine.template load<F>(index));
    }
    if (value.source() == Instruction::kParameter) {
      return value.is_wide() ? parameters.wide.get<E>(wide_start + index)
                             : embed<E>(parameters.narrow.get<F>(narrow_start + index));
    }
    return value.is_wide() ? machine.template column<E>(index)
                           : embed<E>(machine.template column<F>(index));
  };
  Instruction next = program.code[0];
  JF_NO_UNROLL
  for (int i = 1; i <= program.instructions; ++i) {
    const Instruction now = next;
    next = program.code[i < program.instructions ? i : 0];
    const E a = fetch(now.a), b = fetch(now.b);
    const F x = {a.c[0]}, y = {b.c[0]};
    const bool wide = now.result.is_wide();
    if (now.operation == Instruction::kAdd) {
      previous = wide ? a + b : embed<E>(x + y);
    } else if (now.operation == Instruction::kMultiply) {
      previous = now.b.is_wide() ? a * b : wide ? a * y : embed<E>(x * y);
    } else if (now.operation == Instruction::kSubtract) {
      previous = wide ? a - b : embed<E>(x - y);
    } else {
      previous = a;
      if constexpr (Machine::kElementwise) {
        if (now.operation == Instruction::kInvert) previous = inverse(a);
        if (now.operation == Instruction::kOutput)
          wide ? machine.output(now.result.index(), a) : machine.output(now.result.index(), x);
      }
    }
    if (now.result.source() == Instruction::kSlot) {
      wide ? machine.store(now.result.index(), previous)
           : machine.store(now.result.index(), F{previous.c[0]});
    }
  }
  return previous;
}

// Every output is the program's value at every entry.
struct Fuse {
  Columns columns, outputs;
  Parameters parameters;
  i64 rows;
};

}  // namespace jf
