#pragma once

#include "runtime/device.h"

namespace jf {

// In each plane, [matrices, rows, columns, width] words become [matrices, columns, rows, width].
struct Transpose {
  Planes in, out;
  int planes;
  i64 matrices, rows, columns, width;

  JF_INLINE i64 matrix_words() const { return rows * columns * width; }
};
void run(Device&, const Transpose&);

}  // namespace jf
