#include "field/packed.h"
#include "kernels/poseidon2/work.h"
#include "runtime/parallel.h"

namespace jf {
namespace {

// A permutation takes about as long as touching this many words.
constexpr i64 kPermutationWords = 256;

// Each lane has a state of its own: those of items first, first + 1, ..., and then the last again.
template <class Set>
struct Lanes {
  using Hash = Poseidon2<Set, simd::Word>;
  using F = typename Hash::F;

  i64 first, count;
  F state[Hash::kWidth];

  Lanes(i64 first, i64 end) : first(first), count(lesser(end - first, kLanes)) {}

  template <class Start>
  void starts(i64 (&indices)[kLanes], Start start) const {
    for (int lane = 0; lane < kLanes; ++lane)
      indices[lane] = start(first + lesser(lane, count - 1));
  }

  // Lanes [from, from + length) of the state come from the elements at start(item).
  template <class Start>
  void read(int from, int length, const Planes& planes, Start start) {
    i64 indices[kLanes];
    starts(indices, start);
    for (int i = 0; i < length; ++i) state[from + i] = gather<F>(planes, indices, i);
  }

  template <class Start>
  void write(int length, const Planes& planes, Start start) const {
    i64 indices[kLanes];
    starts(indices, start);
    for (int i = 0; i < length; ++i) scatter(planes, indices, i, state[i]);
  }

  void permute() { Hash::permute(state); }
};

template <class Set>
void hash_columns(const HashColumns& p, i64 begin, i64 end) {
  using L = Lanes<Set>;
  using Prime = typename Set::Prime;
  const Divisor height(p.height);
  for (; begin < end; begin += kLanes) {
    L lanes(begin, end);
    i64 starts[kLanes];
    lanes.starts(starts, [&](i64 item) {
      const auto [row, column] = height.split(item);
      return p.in.start(row) + column;
    });
    L::Hash::hash(lanes.state, p.coefficients(), [&](i64 first, int i) {
      const auto [plane, offset] = p.locate<Prime>(first + i);
      const Planes from = {p.in.plane[plane], p.in.plane[plane + Prime::kWords - 1]};
      if (p.height < kLanes) return gather<typename L::F>(from, starts, offset);
      __builtin_prefetch(from.plane[0] + starts[0] + offset + kLanes);
      return load<typename L::F>(from, starts[0] + offset);
    });
    for (int i = L::Hash::kRate; i < L::Hash::kWidth; ++i) lanes.state[i] = L::F::zero();
    lanes.write(p.clears_next ? L::Hash::kWidth : L::Hash::kRate, p.out,
                [&](i64 item) { return item * p.out_pitch; });
  }
}

template <class Set>
void compress_level(const CompressLevels& p, int level, i64 begin, i64 end) {
  constexpr int kRate = Lanes<Set>::Hash::kRate;
  for (i64 first = begin; first < end; first += kLanes) {
    Lanes<Set> lanes(first, end);
    for (int i = 0; i < 2 * kRate; i += kRate) {
      lanes.read(i, kRate, p.nodes, [&](i64 node) { return p.child_word(level, node, i, kRate); });
    }
    lanes.permute();
    for (int lane = 0; lane < lanes.count; ++lane) {
      for (int i = 0; i < kRate; ++i)
        p.finish(level, first + lane, i, kRate, lane_of(lanes.state[i], lane));
    }
  }
}

}  // namespace

void run(Device& device, const Permute& p) {
  with_set(p.set, [&]<class Set>(Set) {
    parallel_for(device, p.count, kPermutationWords, [p](i64 begin, i64 end) {
      const auto start = [](i64 item) { return item * Set::kWidth; };
      for (; begin < end; begin += kLanes) {
        Lanes<Set> lanes(begin, end);
        lanes.read(0, Set::kWidth, p.in, start);
        lanes.permute();
        lanes.write(Set::kWidth, p.out, start);
      }
    });
  });
}

void run(Device& device, const HashColumns& p) {
  // A task is at least a vector of columns.
  const i64 words = lesser(p.coefficients() * kPermutationWords / 8, kWordsPerTask / kLanes);
  with_set(p.set, [&]<class Set>(Set) {
    parallel_for(device, p.rows * p.height, words,
                 [p](i64 begin, i64 end) { hash_columns<Set>(p, begin, end); });
  });
}

void run(Device& device, const CompressLevels& p) {
  with_set(p.set, [&]<class Set>(Set) {
    for (int level = 1; level <= p.depth; ++level) {
      parallel_for(device, p.leaves >> level, kPermutationWords,
                   [=](i64 begin, i64 end) { compress_level<Set>(p, level, begin, end); });
    }
  });
}

}  // namespace jf
