#pragma once

#include <cmath>

#include "runtime/device.h"

namespace jf {

enum class Operation {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kPower,
  kMinimum,
  kMaximum,
  kEqual,
  kLess,
  kLessEqual,
};

// out[i] = a[offset + i . strides] op b[likewise], where i runs over `axes` in row-major order.
struct Binary {
  struct Axis {
    Divisor size;
    i64 stride[2];
  };
  struct Offsets {
    i64 of[2];
  };
  static constexpr int kMaxAxes = 12;

  Operation operation;
  FieldId fields[2];  // float32 where it is no field, except for a field's exponent
  Planes in[2], out;
  Offsets origin;
  i64 count;
  int rank;
  Axis axes[kMaxAxes];  // innermost first
  int exponent_bits;    // of a power in a field
  bool negated;         // of a comparison

  // Takes the coordinate on `axis` off `index`, and moves `at` along by it.
  JF_INLINE void advance(Offsets& at, i64& index, int axis) const {
    const auto [outer, i] =
        axis + 1 < rank ? axes[axis].size.split(index) : Divisor::Split{0, index};
    at.of[0] += i * axes[axis].stride[0], at.of[1] += i * axes[axis].stride[1];
    index = outer;
  }

  // Where a line along the innermost axis starts. Lines are numbered without the `skipped` axis.
  JF_INLINE Offsets locate(i64 line, int skipped = 0) const {
    Offsets at = origin;
    for (int axis = 1; axis < rank; ++axis) {
      if (axis != skipped) advance(at, line, axis);
    }
    return at;
  }

  // True if the operand is contiguous along `axis` but not along the innermost one.
  JF_INLINE bool is_transposed(int operand, int axis) const {
    const i64 inner = axes[0].stride[operand], along = axes[axis].stride[operand];
    return (inner > 1 || inner < -1) && (along == 1 || along == -1);
  }

  // The axis that makes tiles with the innermost one, so that both orders use whole cache lines.
  // 0 if tiles would not help.
  int tile_axis() const {
    constexpr i64 kShortest = 16;
    for (int axis = 1; axis < rank && axes[0].size.value >= kShortest; ++axis) {
      const bool helps = is_transposed(0, axis) || is_transposed(1, axis);
      if (helps && axes[axis].size.value >= kShortest) return axis;
    }
    return 0;
  }
};
void run(Device&, const Binary&);

// A Binary cut into tiles that span the innermost axis and one other.
struct BinaryTiles {
  struct Tile {
    Binary::Offsets in;
    i64 out;
    int rows, columns;
  };
  int axis, side;
  i64 count;
  Divisor across, down, between;  // `between` counts the lines inside `axis`

  BinaryTiles(const Binary& p, int axis, int side) : axis(axis), side(side) {
    i64 lines = 1;
    for (int k = 1; k < axis; ++k) lines *= p.axes[k].size.value;
    const i64 columns = p.axes[0].size.value, rows = p.axes[axis].size.value;
    across = Divisor(ceil_div(columns, side)), down = Divisor(ceil_div(rows, side));
    between = Divisor(lines);
    count = p.count / (rows * columns) * across.value * down.value;
  }

  JF_INLINE i64 out_pitch(const Binary& p) const { return between.value * p.axes[0].size.value; }

  JF_INLINE Tile tile(const Binary& p, i64 index) const {
    const auto [rest, x] = across.split(index);
    const auto [matrix, y] = down.split(rest);
    const auto [outer, inner] = between.split(matrix);
    const i64 columns = p.axes[0].size.value, rows = p.axes[axis].size.value;
    const i64 top = y * side, left = x * side;
    Binary::Offsets at = p.locate(matrix, axis);
    for (int k = 0; k < 2; ++k)
      at.of[k] += top * p.axes[axis].stride[k] + left * p.axes[0].stride[k];
    return {at, (outer * rows + top) * out_pitch(p) + inner * columns + left,
            int(lesser(side, rows - top)), int(lesser(side, columns - left))};
  }
};

// N words that are no field element: a float, or an exponent.
template <int N, class WordT = u32>
struct Words {
  using Word = WordT;
  template <class OtherWord>
  using On = Words<N, OtherWord>;
  static constexpr int kWords = N;
  Word words[N];

  template <class WordAt>
  JF_INLINE static Words from_words(WordAt word_at) {
    Words result;
    JF_UNROLL
    for (int w = 0; w < N; ++w) result.words[w] = word_at(w);
    return result;
  }
  JF_INLINE Word word(int index) const { return words[index]; }
};
using Float32 = Words<1>;
// An exponent is a 64-bit integer, or is below the field's order.
constexpr int exponent_words(int field_words) { return greater(field_words, 2); }
template <class E>
using Exponent = Words<exponent_words(E::kWords)>;

// Words as floats. kernels/elementwise/cpu.cc has the same for SIMD lanes.
template <class Word>
struct FloatLanes {
  JF_INLINE static float value(u32 bits) { return __builtin_bit_cast(float, bits); }
  JF_INLINE static u32 bits(float value) { return __builtin_bit_cast(u32, value); }
  JF_INLINE static u32 mask(bool comparison) { return comparison ? ~0u : 0; }
  JF_INLINE static float power(float x, float y) { return powf(x, y); }
};

constexpr bool is_comparison(Operation operation) { return operation >= Operation::kEqual; }

// A comparison gives a mask, and everything else an element.
template <Operation Op, class Word>
JF_INLINE auto apply(const Binary&, const Words<1, Word>& a, const Words<1, Word>& b) {
  using F = FloatLanes<Word>;
  using Result = Words<1, Word>;
  const Word u = a.word(0), v = b.word(0);
  const auto x = F::value(u), y = F::value(v);
  if constexpr (Op == Operation::kAdd) return Result{F::bits(x + y)};
  if constexpr (Op == Operation::kSubtract) return Result{F::bits(x - y)};
  if constexpr (Op == Operation::kMultiply) return Result{F::bits(x * y)};
  if constexpr (Op == Operation::kDivide) return Result{F::bits(x / y)};
  if constexpr (Op == Operation::kPower) return Result{F::bits(F::power(x, y))};
  if constexpr (Op == Operation::kEqual) return F::mask(x == y);
  if constexpr (Op == Operation::kLess) return F::mask(x < y);
  if constexpr (Op == Operation::kLessEqual) return F::mask(x <= y);
  if constexpr (Op == Operation::kMinimum || Op == Operation::kMaximum) {
    // As in IEEE 754-2019: a NaN wins, and -0 is below +0.
    constexpr bool kLeast = Op == Operation::kMinimum;
    const Word first_wins = F::mask(kLeast ? x < y : x > y) | F::mask(x != x);
    return Result{blend(F::mask(x == y), kLeast ? u | v : u & v, blend(first_wins, u, v))};
  }
}

template <Operation Op, class Prime, int Degree, class Word, class B>
JF_INLINE auto apply(const Binary& p, const Element<Prime, Degree, Word>& a, const B& b) {
  using A = Element<Prime, Degree, Word>;
  if constexpr (Op == Operation::kAdd) return a + b;
  if constexpr (Op == Operation::kSubtract) return a - b;
  if constexpr (Op == Operation::kMultiply) return a * b;
  if constexpr (Op == Operation::kMinimum) return select(mask_below(a, b), a, b);
  if constexpr (Op == Operation::kMaximum) return select(mask_below(a, b), b, a);
  if constexpr (Op == Operation::kEqual) return mask_equal(a, b);
  if constexpr (Op == Operation::kLess) return mask_below(a, b);
  if constexpr (Op == Operation::kLessEqual) return mask_below(b, a) ^ Word(~0u);
  if constexpr (Op == Operation::kPower) {
    const auto mask_of_bit = [&](int bit) {
      Word word = b.word(0);
      JF_UNROLL
      for (int w = 1; w < B::kWords; ++w) word = bit / 32 == w ? b.word(w) : word;
      return Word(0u) - (word >> bit % 32 & Word(1u));
    };
    A result = select(mask_of_bit(greater(p.exponent_bits - 1, 0)), a, A::one());
    JF_NO_UNROLL
    for (int bit = p.exponent_bits - 2; bit >= 0; --bit) {
      result = square(result);
      const Word is_set = mask_of_bit(bit);
      if (nonzero_lanes(is_set)) result = select(is_set, result * a, result);
    }
    return result;
  }
}

// Calls visit.operator()<Op, A, B>() for the operation and element types of `p`.
template <class Visit>
void with_operation(const Binary& p, Visit&& visit) {
  using enum Operation;
  const auto among = [&]<class A, class B, Operation... Ops>() {
    return ((p.operation == Ops && (visit.template operator()<Ops, A, B>(), true)) || ...);
  };
  bool found = false;
  if (!p.fields[0].is_field()) {
    found = among.template operator()<Float32, Float32, kAdd, kSubtract, kMultiply, kDivide, kPower,
                                      kMinimum, kMaximum, kEqual, kLess, kLessEqual>();
  } else {
    with_field(p.fields[0], [&]<class E>(E) {
      if (!p.fields[1].is_field()) {
        found = among.template operator()<E, Exponent<E>, kPower>();
      } else if (p.fields[1] == p.fields[0]) {
        found = among.template operator()<E, E, kAdd, kSubtract, kMultiply, kEqual>();
        if constexpr (E::kDegree == 1) {
          found |= among.template operator()<E, E, kMinimum, kMaximum, kLess, kLessEqual>();
        }
      } else if (p.fields[1] == p.fields[0].base()) {
        found = among.template operator()<E, typename E::Base, kMultiply>();
      }
    });
  }
  require(found, "the operation is not defined on these types");
}

// out[i] = 1 / in[i], or 0.
struct Inverse {
  FieldId field;
  Planes in, out;
  i64 count;
};
void run(Device&, const Inverse&);

}  // namespace jf
