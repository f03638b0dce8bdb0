#include "kernels/poseidon2/warp_state.cuh"
#include "kernels/poseidon2/work.h"
#include "runtime/launch.cuh"

namespace jf {
namespace {

// A permutation takes as long as moving some 500 bytes, so plain strided accesses do here.
constexpr int kThreads = 128;

template <class Set, class Hash = Poseidon2<Set>, class F = typename Hash::F>
__global__ void __launch_bounds__(kThreads) permute(const __grid_constant__ Permute p) {
  if (thread_index() >= p.count) return;
  F state[Hash::kWidth];
  JF_UNROLL
  for (int i = 0; i < Hash::kWidth; ++i) state[i] = p.in.get<F>(thread_index() * Hash::kWidth + i);
  Hash::permute(state);
  JF_UNROLL
  for (int i = 0; i < Hash::kWidth; ++i) p.out.set(thread_index() * Hash::kWidth + i, state[i]);
}

template <class Set, class Hash = Poseidon2<Set>, class F = typename Hash::F>
__global__ void __launch_bounds__(kThreads)
    hash_columns(const __grid_constant__ HashColumns p, Divisor height) {
  using Prime = typename Set::Prime;
  const auto [row, column] = height.split(thread_index());
  if (row >= p.rows) return;
  const i64 start = p.in.start(row) + column;
  F state[Hash::kWidth];
  Hash::hash(state, p.coefficients(), [&](i64 first, int i) {
    const auto [plane, offset] = p.locate<Prime>(first + i);
    return F::from_words([&](int w) { return p.in.plane[plane + w][start + offset]; });
  });
  JF_UNROLL
  for (int i = 0; i < Hash::kRate; ++i) {
    p.out.set(thread_index() * p.out_pitch + i, state[i]);
    if (p.clears_next) p.out.set(thread_index() * p.out_pitch + Hash::kRate + i, F::zero());
  }
}

template <class Set, class Hash = Poseidon2<Set>, class F = typename Hash::F>
__global__ void __launch_bounds__(kThreads)
    compress_level(const __grid_constant__ CompressLevels p, int level) {
  constexpr int kRate = Hash::kRate;
  let_next_kernel_start();
  await_earlier_kernel();
  const i64 node = thread_index();
  if (node >= p.leaves >> level) return;
  F state[Hash::kWidth];
  JF_UNROLL
  for (int i = 0; i < Hash::kWidth; ++i)
    state[i] = p.nodes.get<F>(p.child_word(level, node, i, kRate));
  Hash::permute(state);
  JF_UNROLL
  for (int i = 0; i < kRate; ++i) p.finish(level, node, i, kRate, state[i]);
}

constexpr int kTopNodes = 16;

// Near the top only latency counts, so each lane of a state has a thread. A block makes kTopNodes
// nodes of `first_level`, and their ancestors up to `last_level`.
template <class Set, class F = typename Poseidon2<Set>::F>
__global__ void __launch_bounds__(kTopNodes* kStateThreads<Set>)
    compress_top(const __grid_constant__ CompressLevels p, int first_level, int last_level) {
  constexpr int kWidth = Set::kWidth, kRate = kWidth / 2;
  let_next_kernel_start();
  __shared__ LaneConstants<Set> constants;
  constants.read();
  __syncthreads();
  WarpState<Set, false> state{.constants = &constants};
  await_earlier_kernel();
  const int own = threadIdx.x / kStateThreads<Set>, i = threadIdx.x % kStateThreads<Set>;
#pragma unroll 1
  for (int level = first_level, nodes = kTopNodes; level <= last_level; ++level, nodes /= 2) {
    const i64 node = i64(blockIdx.x) * nodes + own;
    const bool active = own < nodes && node < p.leaves >> level;
    if (__any_sync(~0u, active)) {
      state.lane =
          active && i < kWidth ? p.nodes.get<F>(p.child_word(level, node, i, kRate)) : F::zero();
      state.permute();
      if (active && i < kRate) p.finish(level, node, i, kRate, state.lane);
    }
    __syncthreads();
  }
}

}  // namespace

void run(Device& device, const Permute& p) {
  with_set(p.set, [&](auto set) {
    launch(device, permute<decltype(set)>, grid_of(p.count, kThreads), p);
  });
}

void run(Device& device, const HashColumns& p) {
  with_set(p.set, [&](auto set) {
    launch(device, hash_columns<decltype(set)>, grid_of(p.rows * p.height, kThreads), p,
           Divisor(p.height));
  });
}

void run(Device& device, const CompressLevels& p) {
  constexpr i64 kFewNodes = 1 << 11;
  with_set(p.set, [&](auto set) {
    using Set = decltype(set);
    for (int first = 1, last; first <= p.depth; first = last + 1) {
      const i64 nodes = p.leaves >> first;
      last = nodes > kFewNodes ? first : lesser(first + ceil_log2(kTopNodes), p.depth);
      if (nodes > kFewNodes) {
        launch(device, compress_level<Set>, grid_of(nodes, kThreads).starting_early(), p, first);
      } else {
        const Grid grid{ceil_div(nodes, kTopNodes), kTopNodes * kStateThreads<Set>};
        launch(device, compress_top<Set>, grid.starting_early(), p, first, last);
      }
    }
  });
}

}  // namespace jf
