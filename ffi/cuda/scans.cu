#include <cuda_pipeline_primitives.h>

#include "cuda/look_back.cuh"
#include "handlers/scans.h"

namespace jf {
namespace {

using Mode = ChunkPass::Mode;

// An odd count keeps the threads' strides on different banks.
template <class E>
constexpr int kItems = 32 / E::kWords - 1;

// Scans all rows as one sequence that restarts at each row, so their length does not matter. The
// tile stays in shared memory, where each thread passes twice over neighbouring elements.
template <class M, int Threads, class E = typename M::Element>
__global__ void __launch_bounds__(Threads)
    scan_rows(const __grid_constant__ Scan p, Divisor length, LookBack<E> look_back) {
  constexpr int kTile = Threads * kItems<E>, kWarps = Threads / kWarp;
  extern __shared__ u32 tile[];
  __shared__ E of_warp[kWarps], of_earlier_tiles;
  __shared__ bool warp_restarts[kWarps];
  const M combine;
  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp;
  const i64 total = p.outer * p.length, first = i64(blockIdx.x) * kTile;
  const int count = lesser(kTile, total - first), step = p.reverse ? -1 : 1;
  const i64 origin = p.reverse ? total - 1 - first : first;

  // Each warp moves the part that it scans, so it need not wait for the others.
  const int moved = warp * kWarp * kItems<E> + lane;
  JF_UNROLL
  for (int w = 0; w < E::kWords; ++w) {
    const u32* in = p.in.plane[w] + origin;
    JF_UNROLL
    for (int k = 0; k < kItems<E>; ++k) {
      const int i = moved + k * kWarp;
      __pipeline_memcpy_async(&tile[w * kTile + i], in + min(i, count - 1) * step, sizeof(u32));
    }
  }
  __pipeline_commit();
  const int mine = threadIdx.x * kItems<E>;
  const i64 column = length.split(first + mine).remainder;
  const int row_length = lesser(p.length, kTile);
  const int first_restart = column == 0 ? 0 : lesser(p.length - column, kItems<E>);
  __pipeline_wait_prior(0);
  __syncwarp();

  const auto pass = [&](E running, auto emit) {
#pragma unroll(M::kCheap ? kItems<E> : 1)
    for (int k = 0, restart = first_restart; k < kItems<E>; ++k) {
      if (k == restart) running = M::identity(), restart += row_length;
      const E next =
          combine(running, E::from_words([&](int w) { return tile[w * kTile + mine + k]; }));
      emit(k, running, next);
      running = next;
    }
    return running;
  };
  E through_me = pass(M::identity(), [](int, const E&, const E&) {});

  // A thread takes from those before it only as far back as the nearest restart.
  const u32 restarts = __ballot_sync(~0u, first_restart < kItems<E>);
  const u32 up_to_me = restarts & ~0u >> (31 - lane);
  const int reach = up_to_me ? lane - (31 - __clz(up_to_me)) : lane;
#pragma unroll 1
  for (int distance = 1; distance < kWarp; distance *= 2) {
    const E earlier = shuffle_up(through_me, distance);
    if (distance <= reach) through_me = combine(earlier, through_me);
  }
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
    E earlier = M::identity();
    if (lane == 0 && gridDim.x > 1) {
      restarted ? look_back.publish_prefix(blockIdx.x, carry)
                : look_back.publish_total(blockIdx.x, carry);
    }
    if (__shfl_sync(~0u, first_restart, 0) != 0)
      earlier = look_back.before(blockIdx.x, earlier, combine);
    if (lane == 0 && !restarted) look_back.publish_prefix(blockIdx.x, combine(earlier, carry));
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
      tile[w * kTile + mine + k] = p.exclusive ? before.word(w) : after.word(w);
  });
  __syncwarp();
  JF_UNROLL
  for (int w = 0; w < E::kWords; ++w) {
    u32* out = p.out.plane[w] + origin;
    JF_UNROLL
    for (int k = 0; k < kItems<E>; ++k) {
      const int i = moved + k * kWarp;
      if (i < count) out[i * step] = tile[w * kTile + i];
    }
  }
}

template <class M, int Threads>
void launch_scan_rows(Device& device, const Scan& p) {
  using E = typename M::Element;
  constexpr int kTile = Threads * kItems<E>;
  const i64 tiles = ceil_div(p.outer * p.length, kTile);
  launch(device, scan_rows<M, Threads>, {tiles, Threads, 1, int(kTile * sizeof(E))}, p,
         Divisor(p.length), LookBack<E>::cleared(device, tiles > 1 ? tiles : 0));
}

// A team takes one chunk of one column, and only totals can have a team of several threads.
template <class M, class E = typename M::Element>
__global__ void __launch_bounds__(kBlock)
    chunk_pass(const __grid_constant__ ChunkPass p, Divisor inner, Divisor chunks, int team_bits) {
  constexpr int kAtOnce = 8 / E::kWords;  // eight loads in flight
  const int team = 1 << team_bits, lane = threadIdx.x & (team - 1);
  const i64 item = thread_index() >> team_bits;
  const auto [part, column] = inner.split(item);
  const auto [row, index] = chunks.split(part);
  const i64 length = row < p.outer ? lesser(p.chunk, p.length - index * p.chunk) : 0;
  const i64 step = p.reverse ? -p.inner : p.inner;
  const i64 start =
      (row * p.length + index * p.chunk + (p.reverse ? length - 1 : 0)) * p.inner + column;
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
  if (scan.inner == 1) return kRowChunk;
  return scan.outer * scan.inner >= kEnoughThreads ? scan.length : kColumnChunk;
}

void run(Device& device, const Scan& p) {
  if (p.inner > 1) return scan_in_chunks(device, p, preferred_chunk(p));
  with_monoid(p, [&](auto monoid) {
    if (knob("JF_HALF", 0)) return launch_scan_rows<decltype(monoid), 256>(device, p);
    launch_scan_rows<decltype(monoid), 384 + 128>(device, p);
  });
}

void run(Device& device, const ChunkPass& p) {
  const bool along_rows = p.inner == 1 && p.mode == Mode::kTotals;
  const int team_bits = along_rows ? lesser(greater(ceil_log2(p.chunk) - 3, 0), 5) : 0;
  with_monoid(p, [&](auto monoid) {
    launch(device, chunk_pass<decltype(monoid)>, grid_of(p.outer * p.chunks * p.inner << team_bits),
           p, Divisor(p.inner), Divisor(p.chunks), team_bits);
  });
}

}  // namespace jf
