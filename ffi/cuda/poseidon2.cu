#include "cuda/launch.cuh"
#include "handlers/poseidon2.h"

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
    const auto [plane, offset] = p.in.field.degree == 1
                                     ? p.locate<Prime, 1>(first, i)
                                     : p.locate<Prime, Prime::kExtensionDegree>(first, i);
    return F::from_words([&](int w) { return p.in.plane[plane + w][start + offset]; });
  });
  JF_UNROLL
  for (int i = 0; i < Hash::kRate; ++i) p.out.set(thread_index() * p.out_pitch + i, state[i]);
}

// A block makes kThreads nodes of `first_level`, and their ancestors up to `last_level`.
template <class Set, class Hash = Poseidon2<Set>, class F = typename Hash::F>
__global__ void __launch_bounds__(kThreads)
    compress_levels(const __grid_constant__ CompressLevels p, int first_level, int last_level) {
  constexpr int kRate = Hash::kRate;
  let_next_kernel_start();
  await_earlier_kernel();
#pragma unroll 1
  for (int level = first_level, nodes = kThreads; level <= last_level; ++level, nodes /= 2) {
    const i64 node = i64(blockIdx.x) * nodes + threadIdx.x;
    const bool active = threadIdx.x < nodes && node < p.leaves >> level;
    if (active && level > 0) {
      F state[Hash::kWidth];
      JF_UNROLL
      for (int i = 0; i < Hash::kWidth; ++i) {
        state[i] = p.nodes.get<F>(p.place(level - 1, 2 * node + i / kRate) * kRate + i % kRate);
      }
      Hash::permute(state);
      JF_UNROLL
      for (int i = 0; i < kRate; ++i) p.nodes.set(p.place(level, node) * kRate + i, state[i]);
    }
    for (int i = 0; i < kRate && active && level == p.depth; ++i) {
      p.nodes.set(p.spare_place(level, node) * kRate + i, F::zero());
    }
    if (level < last_level) __syncthreads();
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
  // A level that cannot fill the card takes the time of one permutation, so those share launches.
  constexpr i64 kFewNodes = 1 << 14;
  for (int first = lesser(1, p.depth), last; first <= p.depth; first = last + 1) {
    last = lesser(p.leaves >> first > kFewNodes ? first : first + ceil_log2(kThreads), p.depth);
    with_set(p.set, [&](auto set) {
      launch(device, compress_levels<decltype(set)>,
             grid_of(p.leaves >> first, kThreads).starting_early(), p, first, last);
    });
  }
}

}  // namespace jf
