#include "kernels/scans/work.h"
#include "runtime/tile_chain.cuh"

namespace jf {
namespace {

using Mode = ChunkPass::Mode;

constexpr int kThreads = 512;

// An odd count keeps the threads' strides on different banks.
template <class E>
constexpr int kItems = (32 / E::kWords - 1) | 1;

// Scans all rows as one sequence that restarts at each row, so their length does not matter. The
// tile stays in shared memory, where each thread passes twice over neighbouring elements.
template <class M, class E = typename M::Element>
__global__ void __launch_bounds__(kThreads)
    scan_rows(const __grid_constant__ Scan p, Divisor length, TileChain<E> chain) {
  if (chain.serve(M::identity(), M())) return;
  constexpr int kTile = kThreads * kItems<E>, kWarps = kThreads / kWarp;
  extern __shared__ uint4 vectors[];
  u32* tile = reinterpret_cast<u32*>(vectors);
  __shared__ E of_warp[kWarps], of_earlier_tiles;
  __shared__ bool warp_restarts[kWarps];
  const M combine;
  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp;
  // Tiles are cut in memory order, so a reverse scan starts with the unused end of the last one.
  const i64 index = chain.tile(), total = p.outer * p.length, tiles = ceil_div(total, kTile);
  const i64 first = (p.reverse ? tiles - 1 - index : index) * kTile;
  const int unused = p.reverse ? tiles * kTile - total : 0;

  // Each warp moves the part that it scans, so it need not wait for the others.
  const BlockMover<kWarp * kItems<E>, kWarp> mover{lane};
  const int part = (p.reverse ? kWarps - 1 - warp : warp) * kWarp * kItems<E>;
  JF_UNROLL
  for (int w = 0; w < E::kWords; ++w) {
    mover.start_loading(tile + w * kTile + part, p.in.plane[w] + first + part,
                        total - first - part);
  }
  const int step = p.reverse ? -1 : 1;
  u32* mine = tile + (p.reverse ? kTile - 1 : 0) + step * int(threadIdx.x) * kItems<E>;
  const i64 position = index * kTile + threadIdx.x * kItems<E> - unused;
  const i64 column = length.split(position + kTile * p.length).remainder;
  const int row_length = lesser(p.length, kTile);
  const int first_restart = column == 0 ? 0 : lesser(p.length - column, kItems<E>);
  mover.finish_loading();
  __syncwarp();

  const auto pass = [&](E running, auto emit) {
#pragma unroll(M::kCheap ? kItems<E> : 1)
    for (int k = 0, restart = first_restart; k < kItems<E>; ++k) {
      if (k == restart) running = M::identity(), restart += row_length;
      const E next =
          combine(running, E::from_words([&](int w) { return mine[w * kTile + step * k]; }));
      emit(k, running, next);
      running = next;
    }
    return running;
  };
  E through_me = pass(M::identity(), [](int, const E&, const E&) {});

  // A thread takes from those before it only as far back as the nearest restart.
  const u32 restarts = __ballot_sync(~0u, first_restart < kItems<E>);
  through_me = warp_scan(through_me, restarts, combine);
  if (lane == kWarp - 1) of_warp[warp] = through_me, warp_restarts[warp] = restarts != 0;
  __syncthreads();

  // The total of the first `warps` warps since their last restart.
  bool restarted;
  const auto of_warps = [&](int warps) {
    const u32 flags = __ballot_sync(~0u, lane < warps && warp_restarts[lane % kWarps]);
    restarted = flags != 0;
    const int own = lane % kWarps;
    const bool counts = own < warps && flags >> own <= 1;
    return warp_reduce(counts ? of_warp[own] : M::identity(), kWarps, combine);
  };
  E carry = of_warps(warp == 0 ? kWarps : warp);
  if (warp == 0) {
    const bool continues = index > 0 && __shfl_sync(~0u, first_restart, 0) != 0;
    const E earlier = chain.exchange(carry, restarted, continues, M::identity());
    if (lane == 0) of_earlier_tiles = earlier;
    carry = M::identity(), restarted = false;
  }
  __syncthreads();

  if (!restarted) carry = combine(carry, of_earlier_tiles);
  const E in_warp = shuffle_up(through_me, 1);
  if (lane > 0) carry = restarts & ~(~0u << lane) ? in_warp : combine(carry, in_warp);
  pass(carry, [&](int k, const E& before, const E& after) {
    JF_UNROLL
    for (int w = 0; w < E::kWords; ++w)
      mine[w * kTile + step * k] = p.exclusive ? before.word(w) : after.word(w);
  });
  __syncwarp();
  JF_UNROLL
  for (int w = 0; w < E::kWords; ++w) {
    mover.store(p.out.plane[w] + first + part, tile + w * kTile + part, total - first - part);
  }
}

template <class M>
void launch_scan_rows(Device& device, const Scan& p) {
  using E = typename M::Element;
  constexpr int kTile = kThreads * kItems<E>;
  const i64 tiles = ceil_div(p.outer * p.length, kTile);
  const auto chain = TileChain<E>::cleared(device, tiles);
  launch(device, scan_rows<M>, chain.grid(kThreads, kTile * sizeof(E)), p, Divisor(p.length),
         chain);
}

// A team takes one chunk of one column, and only totals can have a team of several threads.
template <class M, class E = typename M::Element>
__global__ void __launch_bounds__(kBlock)
    chunk_pass(const __grid_constant__ ChunkPass p, Divisor inner, Divisor chunks, int team_bits) {
  constexpr int kAtOnce = 8 / E::kWords;  // eight loads in flight
  const int team = 1 << team_bits, lane = threadIdx.x & (team - 1);
  // The second pass runs backwards, to start on what the first has left in the L2 cache.
  const i64 block = p.mode == Mode::kContinue ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  const i64 item = (block * kBlock + threadIdx.x) >> team_bits;
  const auto [part, column] = inner.split(item);
  const auto [row, index] = chunks.split(part);
  const i64 length = row < p.outer ? lesser(p.chunk, p.length - index * p.chunk) : 0;
  const i64 step = p.reverse ? -p.inner : p.inner;
  const i64 start =
      (row * p.length + index * p.chunk + (p.reverse ? length - 1 : 0)) * p.inner + column;
  let_next_kernel_start();
  await_earlier_kernel();
  E running = p.mode == Mode::kContinue && row < p.outer ? p.totals.get<E>(item) : M::identity();
  for (i64 first = lane; first < length; first += kAtOnce * team) {
    E x[kAtOnce];
    JF_UNROLL
    for (int k = 0; k < kAtOnce; ++k) {
      const i64 i = first + k * team;
      x[k] = i < length ? p.in.get<E>(start + i * step) : M::identity();
    }
    JF_UNROLL
    for (int k = 0; k < kAtOnce; ++k) {
      const E next = M()(running, x[k]);
      if (p.mode != Mode::kTotals && first + k < length) {
        p.out.set(start + (first + k) * step, p.exclusive ? running : next);
      }
      running = next;
    }
  }
  running = warp_reduce(running, team, M());
  if (p.mode == Mode::kTotals && row < p.outer && lane == 0) p.totals.set(item, running);
}

}  // namespace

i64 preferred_chunk(const Scan& scan) {
  constexpr i64 kEnoughThreads = 1 << 16, kRowChunk = 2048, kColumnChunk = 64;
  if (scan.inner == 1)
    return scan.outer * scan.length < kEnoughThreads * kColumnChunk ? kRowChunk / 8 : kRowChunk;
  return scan.outer * scan.inner >= kEnoughThreads ? scan.length : kColumnChunk;
}

void run(Device& device, const Scan& p) {
  if (p.inner > 1) return scan_in_chunks(device, p, preferred_chunk(p));
  with_monoid(p, [&](auto monoid) { launch_scan_rows<decltype(monoid)>(device, p); });
}

void run(Device& device, const ChunkPass& p) {
  const bool along_rows = p.inner == 1 && p.mode == Mode::kTotals;
  const int team_bits = along_rows ? lesser(greater(ceil_log2(p.chunk) - 3, 0), 5) : 0;
  with_monoid(p, [&](auto monoid) {
    launch(device, chunk_pass<decltype(monoid)>,
           grid_of(p.outer * p.chunks * p.inner << team_bits).starting_early(), p, Divisor(p.inner),
           Divisor(p.chunks), team_bits);
  });
}

}  // namespace jf
