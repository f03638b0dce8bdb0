#pragma once

#include "generated/poseidon2_sets.h"
#include "kernels/poseidon2/permutation.h"
#include "runtime/call.h"

namespace jf {

// Calls visit(Set()) with the parameter set whose constants hash to `set`.
template <class Visit>
void with_set(i64 set, Visit&& visit) {
  for_each_type(
      [&]<class Set>(Set candidate, int) {
        if (Set::kIdentity == set) visit(candidate);
      },
      Poseidon2Sets());
}

// The call's "set" attribute, after checking that it is built in and belongs to `field`.
struct SetId {
  i64 set;
  int width;

  SetId(const Call& call, FieldId field);
};

// [count, width] -> [count, width]
struct Permute {
  i64 set;
  Planes in, out;
  i64 count;
};
void run(Device&, const Permute&);

// The digest of each of the `height` columns of each [length, height] matrix. An extension element
// is hashed as its coefficients.
struct HashColumns {
  i64 set;
  FieldRows in;
  Planes out;
  i64 rows, length, height;
  int out_pitch;             // words from one digest to the next
  bool clears_next = false;  // the digest after each, for trees that are only a leaf
  Divisor degree{in.field.degree};

  JF_INLINE i64 coefficients() const { return length * in.field.degree; }

  // Where coefficient `index` of a column lies.
  struct Place {
    int first_plane;
    i64 offset;
  };
  template <class Prime>
  JF_INLINE Place locate(i64 index) const {
    if (degree.value == 1) return {0, index * height};
    const auto [element, coefficient] = degree.split(index);
    return {int(coefficient) * Prime::kWords, element * height};
  }
};
void run(Device&, const HashColumns&);

// Fills in the inner nodes of trees whose leaves are there. A tree is stored in order, in
// 2 * height digests: node i of level l, counted from the leaves, is digest (2i + 1) * 2^l - 1. So
// every subtree is one block, and as the trees lie side by side, they are subtrees of one forest.
struct CompressLevels {
  i64 set;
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
