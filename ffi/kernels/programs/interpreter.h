// The CPU runs a program's bytecode on a block of rows at a time.
#pragma once

#include "field/packed.h"
#include "kernels/programs/work.h"

namespace jf {

// Enough vectors that reading an instruction costs little beside its work.
constexpr int kVectors = 4, kBlockRows = kVectors * kLanes;

// One word of a value, in each row of the block.
struct BlockPlane {
  simd::Word vectors[kVectors];
};

template <class P>
JF_INLINE P vector_of(const BlockPlane* planes, int v) {
  return P::from_words([&](int w) { return planes[w].vectors[v]; });
}

template <class P>
JF_INLINE void set_vector(BlockPlane* planes, int v, const P& x) {
  JF_UNROLL
  for (int w = 0; w < P::kWords; ++w) planes[w].vectors[v] = x.word(w);
}

// Where a block's columns come from, and where its outputs go.
class BlockIo {
 public:
  // The column `coming` is wanted soon.
  virtual void load(u32 column, int words, u32 coming, BlockPlane* to) = 0;
  // The output's words past `words` are zero.
  virtual void store(u32 output, int words, int output_words, const BlockPlane* from) = 0;

 protected:
  ~BlockIo() = default;
};

void interpret(FieldId field, const u32* code, const Scalars& scalars, i64 row, BlockIo& io);

}  // namespace jf
