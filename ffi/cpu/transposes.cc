#include "handlers/transposes.h"

#include "cpu/parallel.h"
#include "cpu/simd.h"

namespace jf {
namespace {

using simd::kLanes;
using simd::Word;

struct Tile {
  const u32* in;
  u32* out;
  i64 rows, columns, width, in_pitch, out_pitch;
};

template <int Width>
void transpose_in_registers(const Tile& t) {
  constexpr int kSide = kLanes / Width;
  for (i64 c = 0; c < t.columns; c += kSide) {
    for (i64 r = 0; r < t.rows; r += kSide) {
      const u32* in = t.in + r * t.in_pitch + c * Width;
      u32* out = t.out + c * t.out_pitch + r * Width;
      Word square[kSide];
      JF_UNROLL
      for (int i = 0; i < kSide; ++i) {
        square[i] = Word::load(in + i * t.in_pitch, r + i < t.rows ? (t.columns - c) * Width : 0);
      }
      simd::transpose_square<Width>(square);
      JF_UNROLL
      for (int i = 0; i < kSide; ++i) {
        if (c + i < t.columns) square[i].store(out + i * t.out_pitch, (t.rows - r) * Width);
      }
    }
  }
}

void transpose_by_element(const Tile& t) {
  for (i64 c = 0; c < t.columns; ++c) {
    for (i64 r = 0; r < t.rows; ++r) {
      const u32* in = t.in + r * t.in_pitch + c * t.width;
      u32* out = t.out + c * t.out_pitch + r * t.width;
      for (i64 w = 0; w < t.width; w += kLanes) {
        Word::load(in + w, t.width - w).store(out + w, t.width - w);
      }
    }
  }
}

}  // namespace

void run(Device& device, const Transpose& p) {
  // A tile fits the L2 cache, and its lines are long enough for the prefetcher on both sides.
  constexpr i64 kLineWords = 256, kTileWords = 1 << 15;
  const i64 tile_columns = lesser(p.columns, ceil_div(kLineWords / 2, p.width));
  const i64 tile_rows = lesser(p.rows, i64(1) << ceil_log2(kTileWords / (tile_columns * p.width)));
  const Divisor across(ceil_div(p.columns, tile_columns)), down(ceil_div(p.rows, tile_rows));
  const auto transpose = p.width == 1   ? transpose_in_registers<1>
                         : p.width == 2 ? transpose_in_registers<2>
                                        : transpose_by_element;
  parallel_rows(device, p.planes, p.matrices * down.value * across.value,
                tile_rows * tile_columns * p.width, [=](i64 plane, i64 begin, i64 end) {
                  for (i64 tile = begin; tile < end; ++tile) {
                    const auto [line, x] = across.split(tile);
                    const auto [matrix, y] = down.split(line);
                    const i64 r = y * tile_rows, c = x * tile_columns;
                    const i64 start = matrix * p.matrix_words();
                    transpose({p.in.plane[plane] + start + (r * p.columns + c) * p.width,
                               p.out.plane[plane] + start + (c * p.rows + r) * p.width,
                               lesser(tile_rows, p.rows - r), lesser(tile_columns, p.columns - c),
                               p.width, p.columns * p.width, p.rows * p.width});
                  }
                });
}

}  // namespace jf
