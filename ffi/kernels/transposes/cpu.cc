#include <cstdint>

#include "field/simd.h"
#include "kernels/transposes/cpu_tile.h"
#include "kernels/transposes/work.h"
#include "runtime/parallel.h"

namespace jf {
namespace {

using simd::kLanes;
using simd::Word;

template <int Width, bool Whole>
JF_INLINE void transpose_square_at(const TransposedTile& t, i64 r, i64 c, bool streams) {
  constexpr int kSide = kLanes / Width;
  const u32* in = t.in + r * t.in_pitch + c * Width;
  u32* out = t.out + c * t.out_pitch + r * Width;
  const i64 rows = Whole ? kSide : t.rows - r, columns = Whole ? kSide : t.columns - c;
  Word square[kSide];
  JF_UNROLL
  for (int i = 0; i < kSide; ++i)
    square[i] = Word::load(in + i * t.in_pitch, i < rows ? columns * Width : 0);
  JF_UNROLL
  for (int i = 0; i < kSide && Whole; ++i)
    __builtin_prefetch(in + i * t.in_pitch + 2 * kLanes, 0, 2);
  simd::transpose_square<Width>(square);
  JF_UNROLL
  for (int i = 0; i < kSide; ++i) {
    if (i >= columns) break;
    if (streams && rows >= kSide) {
      square[i].stream(out + i * t.out_pitch);
    } else {
      square[i].store(out + i * t.out_pitch, rows * Width);
    }
  }
}

// The inner loop runs along the side whose lines are further apart, so that they are few and long.
template <int Width>
void transpose_in_registers(const TransposedTile tile) {
  constexpr int kSide = kLanes / Width;
  const bool streams =
      tile.streams && tile.out_pitch % kLanes == 0 && uintptr_t(tile.out) % sizeof(Word) == 0;
  const bool along_input = streams || tile.in_pitch > tile.out_pitch;
  for (i64 outer = 0; outer < (along_input ? tile.rows : tile.columns); outer += kSide) {
    for (i64 inner = 0; inner < (along_input ? tile.columns : tile.rows); inner += kSide) {
      const i64 r = along_input ? outer : inner, c = along_input ? inner : outer;
      if (r + kSide <= tile.rows && c + kSide <= tile.columns) {
        transpose_square_at<Width, true>(tile, r, c, streams);
      } else {
        transpose_square_at<Width, false>(tile, r, c, streams);
      }
    }
  }
  if (streams) simd::end_streaming();
}

// Elements move in pieces of four words. What the last piece has too many, the next element of the
// output overwrites, so only those at the tile's edges need an exact copy.
void transpose_by_element(const TransposedTile t) {
  constexpr int kPiece = 4;
  for (i64 c = 0; c < t.columns; ++c) {
    for (i64 r = 0; r < t.rows; ++r) {
      const u32* in = t.in + r * t.in_pitch + c * t.width;
      u32* out = t.out + c * t.out_pitch + r * t.width;
      __builtin_prefetch(in + kLanes);
      if (r + 1 == t.rows || t.width > 2 * kLanes) {
        std::memcpy(out, in, t.width * sizeof(u32));
        continue;
      }
      for (i64 w = 0; w < t.width; w += kPiece) std::memcpy(out + w, in + w, kPiece * sizeof(u32));
    }
  }
}

}  // namespace

void transpose_tile(const TransposedTile& tile) {
  auto transpose = transpose_by_element;
  for_each_index<ceil_log2(kLanes)>([&]<int Bits>(Index<Bits>) {
    if (tile.width == 1 << Bits) transpose = transpose_in_registers<1 << Bits>;
  });
  transpose(tile);
}

void run(Device& device, const Transpose& p) {
  // A tile fits the L2 cache, and its lines are long enough for the prefetcher on both sides.
  constexpr i64 kLineWords = 512, kTileWords = 1 << 16, kCachedWords = 1 << 21;
  const i64 tile_columns = lesser(p.columns, i64(1) << ceil_log2(kLineWords / p.width));
  const i64 tile_rows = lesser(p.rows, i64(1) << ceil_log2(kTileWords / (tile_columns * p.width)));
  const Divisor across(ceil_div(p.columns, tile_columns)), down(ceil_div(p.rows, tile_rows));
  const bool streams = p.planes * p.matrices * p.matrix_words() > kCachedWords;
  parallel_rows(
      device, p.planes, p.matrices * down.value * across.value, tile_rows * tile_columns * p.width,
      [=](i64 plane, i64 begin, i64 end) {
        for (i64 tile = begin; tile < end; ++tile) {
          const auto [line, x] = across.split(tile);
          const auto [matrix, y] = down.split(line);
          const i64 r = y * tile_rows, c = x * tile_columns;
          const i64 start = matrix * p.matrix_words();
          transpose_tile({p.in.plane[plane] + start + (r * p.columns + c) * p.width,
                          p.out.plane[plane] + start + (c * p.rows + r) * p.width,
                          lesser(tile_rows, p.rows - r), lesser(tile_columns, p.columns - c),
                          p.width, p.columns * p.width, p.rows * p.width, streams});
        }
      });
}

}  // namespace jf
