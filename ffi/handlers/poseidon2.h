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
  int out_pitch;             // words from one digest to the next
  bool clears_next = false;  // the digest after each, for trees that are only a leaf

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

  // Where lane i of a node's input lies.
  JF_INLINE static i64 child_word(int level, i64 node, int i, int rate) {
    return place(level - 1, 2 * node + i / rate) * rate + i % rate;
  }

  // Writes element i of a node. With a root, it clears the tree's last digest, which is no node.
  template <class F>
  JF_INLINE void finish(int level, i64 node, int i, int rate, const F& value) const {
    nodes.set(place(level, node) * rate + i, value);
    if (level == depth) nodes.set((place(level, node) + (i64(1) << level)) * rate + i, F::zero());
  }
};
void run(Device&, const CompressLevels&);

}  // namespace jf
