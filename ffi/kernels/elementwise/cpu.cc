#include <algorithm>

#include "field/inverse.h"
#include "field/packed.h"
#include "kernels/elementwise/work.h"
#include "kernels/transposes/cpu_tile.h"
#include "runtime/parallel.h"

namespace jf {

template <>
struct FloatLanes<simd::Word> {
  using Vector = float __attribute__((vector_size(4 * kLanes)));
  JF_INLINE static Vector value(simd::Word bits) { return Vector(bits.v); }
  JF_INLINE static simd::Word bits(Vector value) { return simd::Vector32(value); }
  JF_INLINE static simd::Word mask(auto comparison) { return simd::Vector32(comparison); }
  JF_INLINE static Vector power(Vector x, Vector y) {
    for (int lane = 0; lane < kLanes; ++lane) x[lane] = powf(x[lane], y[lane]);
    return x;
  }
};

namespace {

// Computes `count` neighbouring results from contiguous operands, or from one element of an operand
// whose step is 0.
using Line = void(const Binary&, const Planes (&in)[2], const int (&step)[2], i64 out, int count);

template <Operation Op, class A, class B>
void compute_line(const Binary& p, const Planes (&in)[2], const int (&step)[2], i64 out,
                  int count) {
  for (int i = 0; i < count; i += kLanes) {
    const A a = step[0] ? load<A>(in[0], i, count - i) : in[0].get<A>(0);
    const B b = step[1] ? load<B>(in[1], i, count - i) : in[1].get<B>(0);
    const auto result = apply<Op>(p, a, b);
    if constexpr (is_comparison(Op)) {
      using Bytes = unsigned char __attribute__((vector_size(kLanes)));
      const Bytes flags = __builtin_convertvector((result.v & 1) ^ u32(p.negated), Bytes);
      char* to = reinterpret_cast<char*>(p.out.plane[0]) + out + i;
      count - i >= kLanes ? std::memcpy(to, &flags, kLanes) : std::memcpy(to, &flags, count - i);
    } else {
      store(p.out, out + i, result, count - i);
    }
  }
}

// Brings strided operands to a Line through small buffers, so that only the arithmetic is compiled
// once for each operation.
class Feeder {
 public:
  static constexpr int kBuffer = 256, kTileSide = kBuffer;

  Feeder(const Binary& p, Line* line) : p_(p), line_(line) {}

  // Along the innermost axis.
  void along_line(Binary::Offsets at, i64 out, i64 count) {
    const i64* strides = p_.axes[0].stride;
    const bool in_place = u64(strides[0]) <= 1 && u64(strides[1]) <= 1;
    for (i64 done = 0; done < count;) {
      const int piece = lesser(count - done, in_place ? kWordsPerTask : kBuffer);
      Planes in[2];
      const int step[2] = {strides[0] != 0, strides[1] != 0};
      for (int k = 0; k < 2; ++k) {
        for (int w = 0; w < planes(k); ++w) {
          in[k].plane[w] =
              contiguous(k, w, p_.in[k].plane[w] + at.of[k] + done * strides[k], piece);
        }
      }
      line_(p_, in, step, out + done, piece);
      done += piece;
    }
  }

  // A transposed operand is turned round a vector's worth of lines at a time.
  void over_tile(const BinaryTiles& tiles, const BinaryTiles::Tile& tile) {
    u32 turned[2][kMaxPlanes][kLanes * kTileSide];
    const i64 *along = p_.axes[0].stride, *down = p_.axes[tiles.axis].stride;
    for (int top = 0; top < tile.rows; top += kLanes) {
      const int rows = lesser(kLanes, tile.rows - top);
      for (int row = 0; row < rows; ++row) {
        Planes in[2];
        for (int k = 0; k < 2; ++k) {
          for (int w = 0; w < planes(k); ++w) {
            u32* first = p_.in[k].plane[w] + tile.in.of[k] + (top + row) * down[k];
            if (!p_.is_transposed(k, tiles.axis)) {
              in[k].plane[w] = contiguous(k, w, first, tile.columns);
              for (int i = 0; i < tile.columns && along[k] == 1; i += 16)
                __builtin_prefetch(first + 2 * down[k] + i);
              continue;
            }
            const bool backwards = down[k] < 0;
            if (row == 0)
              transpose_tile({first - backwards * (rows - 1), turned[k][w], tile.columns, rows, 1,
                              along[k], kTileSide});
            in[k].plane[w] = turned[k][w] + (backwards ? rows - 1 - row : row) * kTileSide;
          }
        }
        line_(p_, in, {along[0] != 0, along[1] != 0}, tile.out + (top + row) * tiles.out_pitch(p_),
              tile.columns);
      }
    }
  }

  // Across lines too short to fill the lanes.
  void across_lines(i64 begin, i64 end) {
    const Binary::Axis& inner = p_.axes[0];
    auto [line, column] = inner.size.split(begin);
    Binary::Offsets at = p_.locate(line);
    for (; begin < end; begin += kBuffer) {
      const int piece = lesser(end - begin, kBuffer);
      i64 sources[2][kBuffer];
      for (int i = 0; i < piece; ++i) {
        for (int k = 0; k < 2; ++k) sources[k][i] = at.of[k] + column * inner.stride[k];
        if (++column == inner.size.value) column = 0, at = p_.locate(++line);
      }
      Planes in[2];
      for (int k = 0; k < 2; ++k) {
        for (int w = 0; w < planes(k); ++w) {
          in[k].plane[w] = buffers_[k][w];
          for (int i = 0; i < piece; ++i) buffers_[k][w][i] = p_.in[k].plane[w][sources[k][i]];
        }
      }
      line_(p_, in, {1, 1}, begin, piece);
    }
  }

 private:
  // `count` words of an operand along the innermost axis, in place or in its buffer.
  u32* contiguous(int operand, int w, u32* first, int count) {
    const i64 stride = p_.axes[0].stride[operand];
    u32* buffer = buffers_[operand][w];
    if (u64(stride) <= 1) return first;
    if (stride == -1) {  // this loop vectorises, and the general one does not
      std::reverse_copy(first + 1 - count, first + 1, buffer);
    } else {
      for (int i = 0; i < count; ++i) buffer[i] = first[i * stride];
    }
    return buffer;
  }

  int planes(int operand) const { return p_.fields[operand].words; }

  const Binary& p_;
  Line* line_;
  u32 buffers_[2][kMaxPlanes][kBuffer];
};

template <class P>
void invert_range(const Inverse& p, i64 begin, i64 end) {
  constexpr int kVectors = 256;
  for (; begin < end; begin += kVectors * kLanes) {
    const int vectors = lesser(kVectors, ceil_div(end - begin, kLanes));
    const auto element = [&](int v) {
      return load<P>(p.in, begin + v * kLanes, end - begin - v * kLanes);
    };
    using F = NormOf<P>;
    F norms[kVectors];
    for (int v = 0; v < vectors; ++v) norms[v] = norm(element(v));
    const auto put = [&](int v, const F& inverse) {
      store(p.out, begin + v * kLanes, inverse_given(element(v), inverse),
            end - begin - v * kLanes);
    };
    invert_all<F, kVectors>(vectors, [&](int v) { return norms[v]; }, put, invert_norm<F>);
  }
}

}  // namespace

void run(Device& device, const Binary& p) {
  Line* line;
  with_operation(
      p, [&]<Operation Op, class A, class B>() { line = compute_line<Op, Packed<A>, Packed<B>>; });
  const i64 length = p.axes[0].size.value;
  const i64 words = p.fields[0].words * greater(p.exponent_bits, 2);
  if (const int axis = p.tile_axis()) {
    const BinaryTiles tiles(p, axis, Feeder::kTileSide);
    parallel_for(device, tiles.count, tiles.side * tiles.side * words, [=](i64 begin, i64 end) {
      Feeder feeder(p, line);
      for (i64 index = begin; index < end; ++index) feeder.over_tile(tiles, tiles.tile(p, index));
    });
  } else if (length < kLanes / 2 && p.rank > 1) {
    parallel_for(device, p.count, words,
                 [=](i64 begin, i64 end) { Feeder(p, line).across_lines(begin, end); });
  } else {
    parallel_rows(device, p.count / length, length, words, [=](i64 row, i64 begin, i64 end) {
      Binary::Offsets at = p.locate(row);
      for (int k = 0; k < 2; ++k) at.of[k] += begin * p.axes[0].stride[k];
      Feeder(p, line).along_line(at, row * length + begin, end - begin);
    });
  }
}

void run(Device& device, const Inverse& p) {
  with_field(p.field, [&]<class E>(E) {
    parallel_for(device, p.count, 2 * E::kWords,
                 [p](i64 begin, i64 end) { invert_range<Packed<E>>(p, begin, end); });
  });
}

}  // namespace jf
