#pragma once

#include "runtime/device.h"

namespace jf {

// out[row, i] = x[row]^i, each from the one before. Long rows are quicker as an OuterProduct.
struct ShortPowers {
  FieldId field;
  Planes x;
  Rows out;
  i64 rows;
};
void run(Device&, const ShortPowers&);

}  // namespace jf
