#include "kernels/runs/work.h"
#include "runtime/tile_chain.cuh"

namespace jf {
namespace {

// The runs that end in some tiles: how many there are, and where the last one ends.
struct Progress {
  static constexpr int kWords = 2;
  u32 runs, end;

  template <class WordAt>
  __device__ static Progress from_words(WordAt word_at) {
    return {word_at(0), word_at(1)};
  }
  __device__ u32 word(int index) const { return index == 0 ? runs : end; }
};

__device__ Progress combine(const Progress& a, const Progress& b) {
  return {a.runs + b.runs, max(a.end, b.end)};
}

template <class Combine>
__device__ __forceinline__ u32 warp_reduce_words(u32 x, Combine combine) {
  JF_UNROLL
  for (int distance = 16; distance > 0; distance /= 2)
    x = combine(x, __shfl_xor_sync(~0u, x, distance));
  return x;
}

constexpr int kAtOnce = 16, kMaxThreads = 512;

// Finds where the runs of a tile end, lists those places in shared memory, and writes the runs in
// order. The input is read once and the output written once, zeros included.
template <int kItems, int kKeptPlanes>
__global__ void __launch_bounds__(kMaxThreads, 4)
    encode_tiles(const __grid_constant__ RunLengthEncode p, Divisor tiles,
                 TileChain<Progress> chain) {
  if (chain.serve({}, combine)) return;
  extern __shared__ u32 kept[];
  __shared__ u32 runs_of_warp[kMaxThreads / kWarp];
  __shared__ Progress of_earlier_tiles;
  const int tile = kItems * blockDim.x, lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp;
  unsigned short* ends =
      reinterpret_cast<unsigned short*>(kept + min(p.keys.words, kKeptPlanes) * tile);
  const auto [row, index] = tiles.split(chain.tile());
  const int begin = index * tile, last = p.keys.length - 1 - begin;  // the row's last key
  const i64 start = p.keys.start(row) + begin;
  const int first = warp * kWarp * kItems + lane;

  u32 is_end = 0;  // bit k is for key first + 32 k
#pragma unroll 1
  for (int batch = 0; batch < p.keys.words * (kItems / kAtOnce); ++batch) {
    const int w = batch / (kItems / kAtOnce), item = batch % (kItems / kAtOnce) * kAtOnce,
              at = first + item * kWarp;
    const u32* in = &p.keys.planes[w][start];
    const int shift = p.keys.planes[w].shift;
    u32 words[kAtOnce + 1], differs = 0;
    if (last >= tile && shift == 0) {
      JF_UNROLL
      for (int k = 0; k < kAtOnce; ++k) words[k] = in[at + k * kWarp];
    } else {
      JF_UNROLL
      for (int k = 0; k < kAtOnce; ++k) words[k] = in[min(at + k * kWarp, last) << shift];
    }
    words[kAtOnce] = in[min(at - lane + kAtOnce * kWarp, last) << shift];
    JF_UNROLL
    for (int k = 0; k < kAtOnce; ++k) {
      const u32 next = __shfl_sync(~0u, lane == 0 ? words[k + 1] : words[k], lane + 1);
      if (next != words[k]) differs |= 1u << k;
      if (w < kKeptPlanes) kept[w * tile + at + k * kWarp] = words[k];
    }
    is_end |= differs << item;
  }
  if (u32(last - first) < kItems * kWarp && (last - first) % kWarp == 0) {
    is_end |= 1u << (last - first) / kWarp;
  }

  const auto sum = [](u32 x) { return warp_reduce_words(x, std::plus()); };
  const u32 own_runs = sum(__popc(is_end));
  if (lane == 0) runs_of_warp[warp] = own_runs;
  __syncthreads();
  const u32 of_lane = lane < blockDim.x / kWarp ? runs_of_warp[lane] : 0;
  const u32 both = sum(of_lane + (lane < warp ? of_lane << 16 : 0));
  const int runs = both & 0xffff;
  u32 slot = both >> 16;
  const auto list = [&](int k) {
    const u32 enders = __ballot_sync(~0u, is_end >> k & 1);
    if (is_end >> k & 1) ends[slot + __popc(enders & ~(~0u << lane))] = first + k * kWarp;
    slot += __popc(enders);
  };
  if (own_runs > kItems / 2) {
    JF_UNROLL
    for (int k = 0; k < kItems; ++k) list(k);
  } else {
    for (u32 left = warp_reduce_words(is_end, std::bit_or()); left; left &= left - 1)
      list(__ffs(left) - 1);
  }
  __syncthreads();

  if (warp == 0) {
    const Progress own = {u32(runs), runs ? begin + ends[runs - 1] + 1u : 0};
    const Progress earlier = chain.exchange(own, index == 0, index > 0, {});
    if (lane == 0) of_earlier_tiles = earlier;
    if (lane == 0 && last < tile) p.num_runs[row] = earlier.runs + runs;
  }
  __syncthreads();

  const Progress earlier = of_earlier_tiles;
  const i64 size = p.values.length, out = row * size + earlier.runs;
  const int fitting = lesser(runs, size - earlier.runs);
  // Threads start at a cache line of the output, so that a warp writes whole lines.
  const int first_run =
      threadIdx.x - int(out % kWarp) + (threadIdx.x < out % kWarp ? blockDim.x : 0);
  u32* counts = p.counts + out;
  for (int r = first_run; r < fitting; r += blockDim.x) {
    counts[r] = ends[r] - (r > 0 ? ends[r - 1] : int(earlier.end) - 1 - begin);
  }
#pragma unroll 1
  for (int w = 0; w < p.keys.words; ++w) {
    const Keys::Plane from = p.keys.planes[w], to = {&p.values.planes[w][out], from.shift};
    for (int r = first_run; r < fitting; r += blockDim.x) {
      to[r] = w < kKeptPlanes ? kept[w * tile + ends[r]] : from[start + ends[r]];
    }
  }
  // Every key that ends no run leaves one slot to clear; they are shared out from the row's end.
  const i64 zeros_end = p.keys.length - (begin - earlier.runs);
  const i64 zeros_begin = zeros_end - (min(last + 1, tile) - runs);
  for (i64 r = zeros_begin / kWarp * kWarp + threadIdx.x; r < lesser(zeros_end, size);
       r += blockDim.x) {
    if (r >= zeros_begin) p.clear(row, r);
  }
}

// A team of up to 32 lanes walks along one row.
__global__ void __launch_bounds__(kBlock)
    encode_short_rows(const __grid_constant__ RunLengthEncode p, int team_bits) {
  const int team = 1 << team_bits, lane = threadIdx.x & (team - 1), length = p.keys.length;
  const i64 row = thread_index() >> team_bits, start = p.keys.start(row),
            out = row * p.values.length;
  int runs = 0, end = 0;
  for (int first = 0; first < length; first += team) {
    const int i = first + lane;
    const bool is_end = row < p.rows && i < length &&
                        (i + 1 == length || !p.keys.equal(start + i, p.keys, start + i + 1));
    const u32 ends =
        __ballot_sync(~0u, is_end) >> (threadIdx.x % kWarp - lane) & ~0u >> (kWarp - team);
    const u32 earlier = ends & ~(~0u << lane);
    if (const int run = runs + __popc(earlier); is_end && run < p.values.length) {
      for (int w = 0; w < p.keys.words; ++w)
        p.values.planes[w][out + run] = p.keys.planes[w][start + i];
      p.counts[out + run] = i + 1 - (earlier ? first + 32 - __clz(earlier) : end);
    }
    runs += __popc(ends);
    if (ends) end = first + 32 - __clz(ends);
  }
  if (row >= p.rows) return;
  if (lane == 0) p.num_runs[row] = runs;
  for (int run = runs + lane; run < p.values.length; run += team) p.clear(row, run);
}

}  // namespace

void run(Device& device, const RunLengthEncode& p) {
  if (p.keys.length <= kAtOnce * kWarp / 2) {
    const int team_bits = lesser(ceil_log2(p.keys.length), 5);
    return launch(device, encode_short_rows, grid_of(p.rows << team_bits), p, team_bits);
  }
  const bool few = p.rows * p.keys.length <= 1 << 18;  // smaller tiles reach more multiprocessors
  // With room for few runs, few keys are copied: larger tiles that keep none are quicker.
  const bool sparse = !few && p.values.length <= p.keys.length / 16;
  const int kept = sparse ? 0 : lesser(p.keys.words, 2), items = sparse ? 32 : 16;
  const int threads = lesser(few ? 128 : kMaxThreads / greater(kept, 1),
                             ceil_div(p.keys.length, items * kWarp) * kWarp);
  const int tile = threads * items;
  const i64 tiles = ceil_div(p.keys.length, tile);
  const auto chain = TileChain<Progress>::cleared(device, p.rows * tiles, tiles == 1);
  launch(device, sparse ? encode_tiles<32, 0> : encode_tiles<16, 2>,
         chain.grid(threads, tile * (4 * kept + 2)), p, Divisor(tiles), chain);
}

}  // namespace jf
