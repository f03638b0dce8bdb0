#pragma once

#include "field/poseidon2.h"
#include "handlers/call.h"

namespace jf {

// Calls visit(Set()) with the parameter set at position `set`.
template <class Visit>
void with_set(int set, Visit&& visit) {
  for_each_type(
      [&](auto candidate, int position) {
        if (position == set) visit(candidate);
      },
      Poseidon2Sets());
}

// The call's "set" attribute, after checking that it belongs to `field`.
struct SetId {
  int set, width;

  SetId(const Call& call, FieldId field);
};

// [count, width] -> [count, width]
struct Permute {
  int set;
  Planes in, out;
  i64 count;
};
void run(Device&, const Permute&);

// The digest of each of the `height` columns of each [length, height] matrix. An extension element
// is hashed as its coefficients.
struct HashColumns {
  int set;
  FieldRows in;
  Planes out;
  i64 rows, length, height;
  int out_pitch;  // words from one digest to the next

  JF_INLINE i64 coefficients() const { return length * in.field.degree; }

  // Where coefficient first + i of a column lies, for `first` a multiple of the rate.
  struct Place {
    int first_plane;
    i64 offset;
  };
  template <class Prime, int Degree>
  JF_INLINE Place locate(i64 first, int i) const {
    return {i % Degree * Prime::kWords, (first / Degree + i / Degree) * height};
  }
};
void run(Device&, const HashColumns&);

// Fills in the inner nodes of trees whose leaves are there. A tree is stored in order, in
// 2 * height digests: node i of level l, counted from the leaves, is digest (2i + 1) * 2^l - 1. So
// every subtree is one block, and as the trees lie side by side, they are subtrees of one forest.
struct CompressLevels {
  int set;
  Planes nodes;
  i64 leaves;  // of all trees
  int depth;

  JF_INLINE static i64 place(int level, i64 node) { return ((2 * node + 1) << level) - 1; }
  // The last digest of a tree is no node, and is set to zero.
  JF_INLINE static i64 spare_place(int depth, i64 tree) { return ((tree + 1) << (depth + 1)) - 1; }
};
void run(Device&, const CompressLevels&);

}  // namespace jf
