#pragma once

#include "field/planes.h"

namespace jf {

// [rows, columns, width] words that become [columns, rows, width]. A pitch is in words.
struct TransposedTile {
  const u32* in;
  u32* out;
  i64 rows, columns, width, in_pitch, out_pitch;
  bool streams = false;  // the output is too large for the caches, and may bypass them
};
void transpose_tile(const TransposedTile&);

}  // namespace jf
