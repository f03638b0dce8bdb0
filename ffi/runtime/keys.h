// Keys that are only compared and copied: any number of 32- and 64-bit columns of one shape.
#pragma once

#include "runtime/call.h"

namespace jf {

struct Keys {
  static constexpr int kMaxWords = 32;

  // One word of every key. The halves of a 64-bit column lie two words apart.
  struct Plane {
    u32* words;
    int shift;

    JF_INLINE u32& operator[](i64 index) const { return words[index << shift]; }
  };

  Plane planes[kMaxWords];
  int words = 0;
  i64 length;  // of a row
  RowMap map;

  explicit Keys(const Array& array) : length(array.rows.length), map(array.rows.map) {
    for (const Buffer& buffer : array.buffers) {
      require(buffer.item_bytes == 4 || buffer.item_bytes == 8, "keys must have 32 or 64 bits");
      const int halves = buffer.item_bytes / 4;
      require(words + halves <= kMaxWords, "the key has too many words");
      for (int half = 0; half < halves; ++half) {
        planes[words++] = {buffer.data ? static_cast<u32*>(buffer.data) + half : nullptr,
                           halves - 1};
      }
    }
  }

  JF_INLINE i64 start(i64 row) const { return map(row) * length; }

  JF_INLINE bool equal(i64 index, const Keys& other, i64 other_index) const {
    u32 difference = 0;
    for (int w = 0; w < words; ++w) difference |= planes[w][index] ^ other.planes[w][other_index];
    return difference == 0;
  }
};

// Counts are int32.
constexpr i64 kMaxCount = (i64(1) << 31) - 1;

}  // namespace jf
