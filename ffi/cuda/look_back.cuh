// A scan over tiles in one launch, by decoupled look-back (Merrill and Garland, 2016). As in CUB,
// it relies on blocks starting in the order of their index.
#pragma once

#include "cuda/launch.cuh"
#include "cuda/memory.cuh"

namespace jf {

// `Combine` must be commutative. Each word is published together with its status in one 64-bit
// store, so readers need no fence: a value is whole when its words agree on the status.
template <class E>
class LookBack {
 public:
  static LookBack cleared(Device& device, i64 tiles) {
    LookBack result;
    u64* states = device.allocate<u64>(tiles * E::kWords);
    result.states_ = states;
    fill(device, reinterpret_cast<u32*>(states), 2 * tiles * E::kWords, kEmpty);
    return result;
  }

  // For a tile whose total needs nothing from the tiles before it.
  __device__ void publish_prefix(i64 tile, const E& value) const { publish(tile, value, kPrefix); }
  __device__ void publish_total(i64 tile, const E& value) const { publish(tile, value, kTotal); }

  // Everything before `tile`, back to the nearest published prefix. A whole warp calls this.
  template <class Combine>
  __device__ E before(i64 tile, const E& identity, Combine combine) const {
    // An H100 finishes dozens of tiles while one read makes its round trip, so read many at once.
    constexpr int kPerLane = E::kWords > 2 ? 2 : 4;
    E total = identity;
    for (i64 nearest = tile - 1 - threadIdx.x % kWarp * kPerLane;;) {
      u64 states[kPerLane][E::kWords];
      JF_UNROLL
      for (int k = 0; k < kPerLane; ++k) {
        JF_UNROLL
        for (int w = 0; w < E::kWords; ++w) {
          states[k][w] = states_[greater(nearest - k, 0) * E::kWords + w];
        }
      }
      int usable = 0;
      bool found = false, waiting = false;
      JF_UNROLL
      for (int k = 0; k < kPerLane; ++k) {
        if (found) continue;
        const u32 status = high(states[k][0]);
        JF_UNROLL
        for (int w = 0; w < E::kWords; ++w) waiting |= high(states[k][w]) != status;
        waiting |= status == kEmpty;
        found = status == kPrefix;
        ++usable;
      }
      const u32 finders = __ballot_sync(~0u, found), needed = finders ^ (finders - 1);
      if (__ballot_sync(~0u, waiting) & needed) continue;
      if (!(needed >> threadIdx.x % kWarp & 1)) usable = 0;
      JF_UNROLL
      for (int k = 0; k < kPerLane; ++k) {
        if (k < usable)
          total = combine(total, E::from_words([&](int w) { return low(states[k][w]); }));
      }
      if (finders) return warp_reduce(total, kWarp, combine);
      nearest -= kWarp * kPerLane;
    }
  }

 private:
  enum Status : u32 { kEmpty, kTotal, kPrefix };

  __device__ void publish(i64 tile, const E& value, Status status) const {
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w) states_[tile * E::kWords + w] = join(value.word(w), status);
  }

  volatile u64* states_ = nullptr;
};

}  // namespace jf
