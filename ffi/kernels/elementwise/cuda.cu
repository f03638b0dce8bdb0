#include "field/inverse.h"
#include "kernels/elementwise/work.h"
#include "runtime/launch.cuh"
#include "runtime/memory.cuh"

namespace jf {
namespace {

template <Operation Op, class A, class B>
__device__ __forceinline__ void compute(const Binary& p, i64 index, const A& a, const B& b) {
  const auto result = apply<Op>(p, a, b);
  if constexpr (is_comparison(Op)) {
    reinterpret_cast<bool*>(p.out.plane[0])[index] = (result != 0) != p.negated;
  } else {
    p.out.set(index, result);
  }
}

// Threads run over the flattened output. Contiguous and broadcast axes are already merged, so
// those cases need one division an element at most.
template <Operation Op, class A, class B, int Items>
__global__ void __launch_bounds__(kBlock) binary(const __grid_constant__ Binary p) {
  const i64 first = i64(blockIdx.x) * Items * kBlock + threadIdx.x;
  A a[Items];
  B b[Items];
  i64 indices[Items];
  Binary::Offsets at[Items];
  JF_UNROLL
  for (int k = 0; k < Items; ++k)
    indices[k] = lesser(first + k * kBlock, p.count - 1), at[k] = p.origin;
#pragma unroll 1
  for (int axis = 0; axis < p.rank; ++axis) {
    JF_UNROLL
    for (int k = 0; k < Items; ++k) p.advance(at[k], indices[k], axis);
  }
  JF_UNROLL
  for (int k = 0; k < Items; ++k)
    a[k] = p.in[0].get<A>(at[k].of[0]), b[k] = p.in[1].get<B>(at[k].of[1]);
  JF_UNROLL
  for (int k = 0; k < Items; ++k) {
    if (first + k * kBlock < p.count) compute<Op>(p, first + k * kBlock, a[k], b[k]);
  }
}

// A tile is Side x Side elements. Each thread takes one column, and every few rows of it.
template <int Side>
struct TileShape {
  static constexpr int kThreads = Side * Side / (Side == 64 ? 8 : 4), kRowsAtOnce = kThreads / Side;
  static constexpr int kItems = Side / kRowsAtOnce;
};

// A transposed operand is read along its own lines, and turned round in shared memory.
template <class E, int Side>
__device__ __forceinline__ void load_tile(E (&out)[TileShape<Side>::kItems], const Binary& p,
                                          int operand, int axis, const BinaryTiles::Tile& tile) {
  const int x = threadIdx.x % Side, y = threadIdx.x / Side;
  const bool turned = p.is_transposed(operand, axis);
  const i64 x_stride = p.axes[turned ? axis : 0].stride[operand];
  const i64 y_stride = p.axes[turned ? 0 : axis].stride[operand];
  const int width = turned ? tile.rows : tile.columns, height = turned ? tile.columns : tile.rows;
  const i64 start = tile.in.of[operand] + min(x, width - 1) * x_stride;
  JF_UNROLL
  for (int k = 0; k < TileShape<Side>::kItems; ++k) {
    out[k] = p.in[operand].get<E>(start +
                                  min(y + k * TileShape<Side>::kRowsAtOnce, height - 1) * y_stride);
  }
}

template <class E, int Side>
__device__ __forceinline__ void turn_tile(E (&items)[TileShape<Side>::kItems]) {
  __shared__ u32 words[E::kWords][Side][Side + 1];
  const int x = threadIdx.x % Side, y = threadIdx.x / Side;
  JF_UNROLL
  for (int k = 0; k < TileShape<Side>::kItems; ++k) {
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w)
      words[w][y + k * TileShape<Side>::kRowsAtOnce][x] = items[k].word(w);
  }
  __syncthreads();
  JF_UNROLL
  for (int k = 0; k < TileShape<Side>::kItems; ++k) {
    items[k] =
        E::from_words([&](int w) { return words[w][x][y + k * TileShape<Side>::kRowsAtOnce]; });
  }
  __syncthreads();
}

template <Operation Op, class A, class B, int Side>
__global__ void __launch_bounds__(TileShape<Side>::kThreads)
    binary_tiles(const __grid_constant__ Binary p, const __grid_constant__ BinaryTiles tiles) {
  using Shape = TileShape<Side>;
  const BinaryTiles::Tile tile = tiles.tile(p, blockIdx.x);
  A a[Shape::kItems];
  B b[Shape::kItems];
  load_tile<A, Side>(a, p, 0, tiles.axis, tile);
  load_tile<B, Side>(b, p, 1, tiles.axis, tile);
  if (p.is_transposed(0, tiles.axis)) turn_tile<A, Side>(a);
  if (p.is_transposed(1, tiles.axis)) turn_tile<B, Side>(b);
  const int column = threadIdx.x % Side;
  JF_UNROLL
  for (int k = 0; k < Shape::kItems; ++k) {
    const int row = threadIdx.x / Side + k * Shape::kRowsAtOnce;
    if (row < tile.rows && column < tile.columns) {
      compute<Op>(p, tile.out + row * tiles.out_pitch(p) + column, a[k], b[k]);
    }
  }
}

// One warp inverts the products of all threads of the block.
template <class F>
__device__ __forceinline__ F invert_together(const F& product) {
  constexpr int kWarps = kBlock / kWarp;
  __shared__ F products[kBlock];
  products[threadIdx.x] = product;
  __syncthreads();
  if (threadIdx.x / kWarp == blockIdx.x * 0x9e3779b9u / (~0u / kWarps + 1)) {  // use all schedulers
    F* mine = products + threadIdx.x % kWarp;
    invert_all<F, kWarps>(
        kWarps, [&](int k) { return mine[k * kWarp]; },
        [&](int k, const F& inverse) { mine[k * kWarp] = inverse; },
        [](const F& all) { return invert_norm(all); });
  }
  __syncthreads();
  return products[threadIdx.x];
}

// The elements wait in shared memory, so that enough blocks fit to hide the inversion's latency.
template <class E, int Items>
__global__ void __launch_bounds__(kBlock, 3) invert(const __grid_constant__ Inverse p) {
  using F = NormOf<E>;
  __shared__ alignas(uint4) u32 tile[E::kWords][Items * kBlock];
  const i64 first = i64(blockIdx.x) * Items * kBlock;
  const BlockMover<Items * kBlock, kBlock> mover{int(threadIdx.x)};
  JF_UNROLL
  for (int w = 0; w < E::kWords; ++w)
    mover.start_loading(tile[w], p.in.plane[w] + first, p.count - first);
  mover.finish_loading();
  __syncthreads();
  const auto element = [&](int k) {
    return E::from_words([&](int w) { return tile[w][k * kBlock + threadIdx.x]; });
  };
  F norms[Items];
  JF_UNROLL
  for (int k = 0; k < Items && E::kDegree > F::kDegree; ++k) norms[k] = norm(element(k));
  invert_all<F, Items>(
      Items, [&](int k) { return E::kDegree > F::kDegree ? norms[k] : norm(element(k)); },
      [&](int k, const F& inverse_of_norm) {
        const E inverse = inverse_given(element(k), inverse_of_norm);
        JF_UNROLL
        for (int w = 0; w < E::kWords; ++w) tile[w][k * kBlock + threadIdx.x] = inverse.word(w);
      },
      [](const F& product) {
        return F::kWords == 1 ? invert_norm(product) : invert_together(product);
      });
  __syncthreads();
  JF_UNROLL
  for (int w = 0; w < E::kWords; ++w) mover.store(p.out.plane[w] + first, tile[w], p.count - first);
}

}  // namespace

void run(Device& device, const Binary& p) {
  with_operation(p, [&]<Operation Op, class A, class B>() {
    if constexpr (Op != Operation::kPower) {  // which is bound by arithmetic, however it is read
      if (const int axis = p.tile_axis()) {
        constexpr int kSide = A::kWords == 1 ? 64 : 32;
        const BinaryTiles tiles(p, axis, kSide);
        return launch(device, binary_tiles<Op, A, B, kSide>,
                      {tiles.count, TileShape<kSide>::kThreads}, p, tiles);
      }
    }
    constexpr int kItems = greater(4 / A::kWords, 1);
    launch(device, binary<Op, A, B, kItems>, grid_of(ceil_div(p.count, kItems)), p);
  });
}

void run(Device& device, const Inverse& p) {
  with_field(p.field, [&](auto e) {
    using E = decltype(e);
    constexpr int kItems = 32 / E::kWords;
    launch(device, invert<E, kItems>, grid_of(ceil_div(p.count, kItems)), p);
  });
}

}  // namespace jf
