// Where the CPU's interpreter keeps a program's values.
#pragma once

#include <memory>

#include "kernels/programs/program.h"

namespace jf {

template <class P>
class Slots {
 public:
  Slots(const Bytecode& code, const Padded<P>* scalars)
      : slots_(std::make_unique_for_overwrite<P[]>(code.slots)), scalars_(scalars) {}

  static constexpr int kLookAhead = 1;
  JF_INLINE void look_ahead(const Instruction*, int) const {}

  JF_INLINE P fetch(u32 operand) const {
    return operand % 2 ? scalars_[operand / 2].template as<P>() : slots_[operand / 2];
  }
  JF_INLINE void store(u32 slot, const P& x) { slots_[slot] = x; }

 private:
  std::unique_ptr<P[]> slots_;
  const Padded<P>* scalars_;
};

}  // namespace jf
