// A scan over tiles in one launch. Each tile publishes its total, and one warp, in a block of its
// own, turns the totals into prefixes. A tile then polls a single word, where the usual decoupled
// look-back has every tile poll dozens. Like that, it relies on blocks starting in index order.
#pragma once

#include "runtime/launch.cuh"
#include "runtime/memory.cuh"

namespace jf {

// Each word is published together with its status in one 64-bit
// store, so readers need no fence: a value is whole when its words agree on the status.
template <class E>
class TileChain {
 public:
  // `independent` promises that no tile continues from another.
  static TileChain cleared(Device& device, i64 tiles, bool independent = false) {
    TileChain result;
    result.tiles_ = tiles;
    if (independent || tiles == 1) return result;
    result.chained_ = true;
    const i64 words = tiles * (E::kWords + kPitch);
    u64* states = device.allocate<u64>(words);
    result.prefixes_ = states;
    result.states_ = states + tiles * kPitch;
    fill(device, reinterpret_cast<u32*>(states), 2 * words, kEmpty);
    return result;
  }

  Grid grid(int threads, int shared_bytes) const {
    return Grid{tiles_ + chained_, threads, 1, shared_bytes, chained_};
  }
  __device__ i64 tile() const { return blockIdx.x - chained_; }

  // A kernel starts with this, and returns if it is true: the block was the scanning one.
  template <class Combine>
  __device__ bool serve(const E& identity, Combine combine) const {
    if (!chained_ || blockIdx.x > 0) return false;
    if (threadIdx.x >= kWarp) return true;
    await_earlier_kernel();
    constexpr int kWindows = E::kWords > 2 ? 1 : 2;
    const int lane = threadIdx.x;
    E carry = identity;
    for (i64 next = 0; next < tiles_;) {
      State states[kWindows];
      JF_UNROLL
      for (int k = 0; k < kWindows; ++k)
        states[k] = read(states_ + lesser(next + k * kWarp + lane, tiles_ - 1) * E::kWords);
      JF_UNROLL
      for (int k = 0; k < kWindows; ++k) {
        const u32 waiting = __ballot_sync(~0u, states[k].status == kEmpty || next + lane >= tiles_);
        const int ready = waiting ? __ffs(waiting) - 1 : kWarp;
        if (ready == 0) break;
        const u32 restarts = __ballot_sync(~0u, states[k].status == kPrefix);
        E through = warp_scan(states[k].value, restarts, combine);
        if (!(restarts & ~0u >> (31 - lane))) through = combine(carry, through);
        if (lane < ready) write(prefixes_ + (next + lane) * kPitch, through, kPrefix);
        carry = shuffle(through, ready - 1);
        next += ready;
        if (ready < kWarp) break;
      }
    }
    return true;
  }

  // Publishes the tile's total since its last restart. If the tile `continues` a sequence, gives
  // the total of that sequence so far. A whole warp calls this.
  __device__ E exchange(const E& own, bool restarted, bool continues, const E& identity) const {
    if (!chained_) return identity;
    await_earlier_kernel();
    if (threadIdx.x % kWarp == 0)
      write(states_ + tile() * E::kWords, own, restarted ? kPrefix : kTotal);
    while (continues) {
      __nanosleep(50);
      const State state = read(prefixes_ + (tile() - 1) * kPitch);
      if (state.status != kEmpty) return state.value;
    }
    return identity;
  }

 private:
  enum Status : u32 { kEmpty, kTotal, kPrefix };             // no two share a bit
  static constexpr int kPitch = ceil_div(E::kWords, 4) * 4;  // whole sectors for each tile

  struct State {
    E value;
    u32 status;
  };

  __device__ static void write(volatile u64* to, const E& value, Status status) {
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w) to[w] = join(value.word(w), status);
  }

  __device__ static State read(const volatile u64* from) {
    u64 words[E::kWords];
    u32 status = ~0u;
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w) words[w] = from[w], status &= high(words[w]);
    return {E::from_words([&](int w) { return low(words[w]); }), status};
  }

  u64 *states_ = nullptr, *prefixes_ = nullptr;
  i64 tiles_;
  bool chained_ = false;
};

}  // namespace jf
