#include "kernels/transposes/work.h"
#include "runtime/launch.cuh"
#include "runtime/memory.cuh"

namespace jf {
namespace {

// Exact division of a place in a tile: both numbers are below 2^15.
struct SmallDivisor {
  u32 value, reciprocal;

  explicit SmallDivisor(i64 divisor)
      : value(divisor), reciprocal(ceil_div(i64(1) << 31, divisor)) {}
  __device__ u32 quotient(u32 n) const { return __umulhi(2 * n, reciprocal); }
};

struct Tiling {
  int rows, columns;                      // of a tile
  SmallDivisor width, in_line, out_line;  // words in an element, a tile row and a tile column
  Divisor across, down;                   // tiles in a matrix
};

constexpr int kWordsPerThread = 16;
constexpr int kMaxTileThreads = 512;

// A word of padding after every 32 spreads most strides over the banks.
__host__ __device__ constexpr u32 padded(u32 place) { return place + place / 32; }

// A block reads a tile in the order of the input and writes it in the order of the output, In and
// Out words to an access. A tile may have any shape, so narrow matrices fill it too.
template <int In, int Out>
__global__ void __launch_bounds__(kMaxTileThreads)
    transpose_tiles(const __grid_constant__ Transpose p, const __grid_constant__ Tiling t) {
  extern __shared__ u32 tile[];
  const auto [rest, y] = t.down.split(blockIdx.x);
  const auto [matrix, x] = t.across.split(rest);
  const i64 top = y * t.rows, left = x * t.columns;
  const u32 rows = lesser(t.rows, p.rows - top), columns = lesser(t.columns, p.columns - left);
  const i64 start = matrix * p.matrix_words(), in_pitch = p.columns * p.width;
  const u32* in = p.in.plane[blockIdx.y] + start + top * in_pitch + left * p.width;

  u32 words[kWordsPerThread] = {};
  JF_UNROLL
  for (int k = 0; k < kWordsPerThread; k += In) {
    const u32 place = k * blockDim.x + In * threadIdx.x;
    const u32 row = t.in_line.quotient(place), offset = place - row * t.in_line.value;
    if (row >= rows || offset >= columns * t.width.value) continue;
    const u32* address = in + row * in_pitch + offset;
    if constexpr (In == 4) {
      const uint4 v = __ldg(reinterpret_cast<const uint4*>(address));
      words[k] = v.x, words[k + 1] = v.y, words[k + 2] = v.z, words[k + 3] = v.w;
    } else {
      words[k] = __ldg(address);
    }
  }
  JF_UNROLL
  for (int k = 0; k < kWordsPerThread; ++k) {
    tile[padded(k / In * In * blockDim.x + In * threadIdx.x) + k % In] = words[k];
  }
  __syncthreads();

  const auto word_at = [&](u32 place) {
    const u32 column = t.out_line.quotient(place), offset = place - column * t.out_line.value;
    const u32 row = t.width.quotient(offset);
    return tile[padded(row * t.in_line.value + (column - row) * t.width.value + offset)];
  };
  const i64 out_pitch = p.rows * p.width;
  u32* out = p.out.plane[blockIdx.y] + start + left * out_pitch + top * p.width;
  JF_UNROLL
  for (int k = 0; k < kWordsPerThread; k += Out) {
    const u32 place = k * blockDim.x + Out * threadIdx.x;
    const u32 column = t.out_line.quotient(place), offset = place - column * t.out_line.value;
    if (column >= columns || offset >= rows * t.width.value) continue;
    u32* address = out + column * out_pitch + offset;
    if constexpr (Out == 4) {
      *reinterpret_cast<uint4*>(address) = {word_at(place), word_at(place + 1), word_at(place + 2),
                                            word_at(place + 3)};
    } else {
      *address = word_at(place);
    }
  }
}

constexpr int kUnitsPerThread = 4;

// For wide elements and tiny matrices, whose reads coalesce or hit the cache without a tile.
template <class Unit>
__global__ void __launch_bounds__(kBlock)
    transpose_directly(const __grid_constant__ Transpose p, Divisor width, Divisor rows,
                       Divisor columns, i64 total) {
  const i64 first = i64(blockIdx.x) * kUnitsPerThread * kBlock + threadIdx.x;
  Unit units[kUnitsPerThread];
  JF_UNROLL
  for (int k = 0; k < kUnitsPerThread; ++k) {
    const auto [element, part] = width.split(lesser(first + k * kBlock, total - 1));
    const auto [line, row] = rows.split(element);
    const auto [matrix, column] = columns.split(line);
    const i64 source = ((matrix * p.rows + row) * p.columns + column) * width.value + part;
    units[k] = __ldg(reinterpret_cast<const Unit*>(p.in.plane[blockIdx.y]) + source);
  }
  JF_UNROLL
  for (int k = 0; k < kUnitsPerThread; ++k) {
    if (first + k * kBlock < total) {
      reinterpret_cast<Unit*>(p.out.plane[blockIdx.y])[first + k * kBlock] = units[k];
    }
  }
}

void launch_directly(Device& device, const Transpose& p) {
  const int unit = p.width % 4 == 0 && is_aligned(p.in) && is_aligned(p.out) ? 4 : 1;
  const i64 total = p.matrices * p.matrix_words() / unit;
  launch(device, unit == 4 ? transpose_directly<uint4> : transpose_directly<u32>,
         grid_of(ceil_div(total, kUnitsPerThread), kBlock, p.planes), p, Divisor(p.width / unit),
         Divisor(p.rows), Divisor(p.columns), total);
}

i64 floor_power_of_two(i64 n) { return i64(1) << (ceil_log2(n + 1) - 1); }

// About square, except that a short side is taken whole, which makes that side's accesses one run.
Tiling choose_tiling(const Transpose& p) {
  const i64 elements = kWordsPerThread * kMaxTileThreads / p.width;
  const i64 side = i64(1) << (ceil_log2(elements + 1) - 1) / 2;
  const i64 shorter = lesser(p.rows, p.columns), longer = greater(p.rows, p.columns);
  const i64 along_shorter = shorter <= 2 * side ? shorter : side;
  const i64 along_longer = lesser(longer, floor_power_of_two(elements / along_shorter));
  const bool tall = p.rows >= p.columns;
  const int rows = tall ? along_longer : along_shorter,
            columns = tall ? along_shorter : along_longer;
  return {rows,
          columns,
          SmallDivisor(p.width),
          SmallDivisor(columns * p.width),
          SmallDivisor(rows * p.width),
          Divisor(ceil_div(p.columns, columns)),
          Divisor(ceil_div(p.rows, rows))};
}

// True if every four words of a tile are one aligned run in memory. The tile takes `line` of the
// `whole_line` elements of each of its `lines`.
bool moves_in_fours(const Transpose& p, const Planes& planes, i64 line, i64 whole_line, i64 lines) {
  const bool by_lines = line * p.width % 4 == 0 && whole_line * p.width % 4 == 0;
  const bool as_one_run =
      line == whole_line && lines * line * p.width % 4 == 0 && p.matrix_words() % 4 == 0;
  return is_aligned(planes) && (by_lines || as_one_run);
}

}  // namespace

void run(Device& device, const Transpose& p) {
  if (p.width >= 32 || p.matrix_words() <= 512) return launch_directly(device, p);
  const Tiling t = choose_tiling(p);
  const bool in = moves_in_fours(p, p.in, t.columns, p.columns, t.rows);
  const bool out = moves_in_fours(p, p.out, t.rows, p.rows, t.columns);
  const int threads = ceil_div(t.rows * t.in_line.value, kWordsPerThread * kWarp) * kWarp;
  launch(device,
         in ? (out ? transpose_tiles<4, 4> : transpose_tiles<4, 1>)
            : (out ? transpose_tiles<1, 4> : transpose_tiles<1, 1>),
         {p.matrices * t.down.value * t.across.value, threads, p.planes,
          int(padded(threads * kWordsPerThread) * sizeof(u32))},
         p, t);
}

}  // namespace jf
