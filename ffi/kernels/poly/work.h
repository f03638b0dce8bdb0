// The NTT is a sequence of steps on the "position", the index of the output in bit-reversed order.
// The input starts out at its natural index, once for each coset of a blow-up, and the coset is in
// the position's top bits. From the top down, a step takes one digit of the position: it transforms
// the 2^radix_bits elements that differ only there, and multiplies them by twiddles (Gentleman and
// Sande). The steps' arithmetic is here; a back end decides where the elements are between them.
#pragma once

#include "runtime/device.h"

namespace jf {

constexpr int kMaxRadixBits = 5;

// A step's twiddles lie in groups of this many neighbouring positions, so that those of one
// position are a constant distance apart.
constexpr int kTwiddleGroup = 32;

// Geometric sequences: entry (line, i) is (root^(first_line + line) * shift^shift_exponent)^i.
struct PowerTable {
  Planes out;
  u64 root, shift_exponent;
  i64 first_line, lines;
  int length_bits;
  i64 copies;    // one for each shift, if the table depends on it
  bool grouped;  // as a step's twiddles are, or else line by line

  JF_INLINE i64 size() const { return lines << length_bits; }
  JF_INLINE i64 index(i64 line, i64 i) const {
    return grouped ? (i / kTwiddleGroup * lines + line) * kTwiddleGroup + i % kTwiddleGroup
                   : (line << length_bits) + i;
  }

  template <class F>
  JF_INLINE F ratio(const Planes& shifts, i64 copy, i64 line) const {
    const F of_root = power(F::integer(root), first_line + line);
    return shift_exponent ? of_root * power(shifts.get<F>(copy), shift_exponent) : of_root;
  }
};

struct PowerTables {
  static constexpr int kMaxTables = 12;
  FieldId field;
  Planes shifts;
  int count = 0;
  PowerTable tables[kMaxTables];
};
void run(Device&, const PowerTables&);

// x^e = low[e mod 2^low_bits] * high[e >> low_bits]
struct SplitPowers {
  Planes low, high;
  int low_bits, high_bits;

  template <class F>
  JF_INLINE F of(u32 exponent, i64 copy = 0) const {
    return low.get<F>((copy << low_bits) + (exponent & ~(~0u << low_bits))) *
           high.get<F>((copy << high_bits) + (exponent >> low_bits));
  }
};

struct NttStep {
  int low_bits, radix_bits;  // the digit is bits [low_bits, low_bits + radix_bits) of the position
  bool scales_inputs;        // by a row of Ntt::input_scales
  enum { kNone, kTabled, kGenerated } twiddles;
  Planes table;
  // The small transform has a fixed root. That of the call is a power of it, which only permutes
  // the inputs: input j is the element whose digit is sources[j].
  unsigned char sources[1 << kMaxRadixBits];

  JF_INLINE u32 table_start(u32 position) const {
    const u32 below = position & ~(~0u << low_bits), in_group = below % kTwiddleGroup;
    return ((below - in_group) << radix_bits) + in_group;
  }
};

struct Ntt {
  FieldRows in;
  Rows shift;  // of length 0 if it is 1. The inverse transform is given its inverse.
  Planes out;
  i64 rows, shifts;
  int input_bits, bits;  // of the input's length and of the output's
  u64 root, scale;       // as integers; the scale is 1/n in the inverse transform
  bool inverse, input_reversed, output_reversed;

  // Set by plan_steps.
  SplitPowers root_powers, shift_powers;
  Planes input_scales;  // [shift, coset, digit]

  JF_INLINE u32 coset_of(u64 position) const {
    return reverse_bits(position >> input_bits, bits - input_bits);
  }

  // Output k of a step is multiplied by first * ratio^k.
  template <class F>
  struct Twiddles {
    F first, ratio;
  };

  // `position` has a zero digit.
  template <class F>
  JF_INLINE Twiddles<F> twiddles(const NttStep& step, i64 row, u32 position) const {
    const int top = step.low_bits + step.radix_bits;
    const u32 below = position & ~(~0ull << step.low_bits);
    Twiddles<F> result = {F::one(), root_powers.of<F>(u64(below) << (bits - top))};
    if (top == input_bits && inverse) result.first = F{typename F::Residue(scale)};
    if (step.scales_inputs) {
      result.first = root_powers.of<F>(below * coset_of(position));
      if (shift.length) result.first = result.first * shift_powers.of<F>(below, shift.map(row));
    }
    if (inverse && shift.length && step.low_bits == 0) {
      result.first =
          result.first * shift_powers.of<F>(reverse_bits(position, bits), shift.map(row));
      if (top > 0) result.ratio = shift_powers.of<F>(u32(1) << (bits - top), shift.map(row));
    }
    return result;
  }

  JF_INLINE i64 input_scales_start(const NttStep& step, i64 row, u32 position) const {
    const i64 copy = shift.length ? shift.map(row) : 0;
    return ((copy << (bits - input_bits)) + coset_of(position)) << step.radix_bits;
  }

  // One prime-field coefficient of an extension.
  JF_INLINE static Planes coefficient(const Planes& planes, int index, int words) {
    return {planes.plane[index * words], planes.plane[index * words + words - 1]};
  }
};
void run(Device&, Ntt);

// Makes the steps with these digit sizes, from the top, and queues the work that fills their
// tables. Steps of up to 2^most_tabled_bits elements may read their twiddles from a table.
std::vector<NttStep> plan_steps(Device&, Ntt&, const std::vector<int>& radix_bits,
                                int most_tabled_bits);

// Appends sizes of at most `most` that add up to `bits`, as few and as equal as can be.
void split_evenly(std::vector<int>& sizes, int bits, int most);

// The arithmetic of a step. A back end may bring its own, in which the terms of a small transform
// and the "loose" elements between steps are not reduced.
template <class F>
struct ReducedButterflies {
  using Term = F;
  JF_INLINE static Term enter(const F& x, bool) { return x; }
  JF_INLINE static F leave(const Term& x) { return x; }
  template <int Exponent>
  JF_INLINE static Term rotated_difference(const Term& a, const Term& b) {
    return {F::Prime::template rotated_difference<Exponent>(a.c[0], b.c[0])};
  }
  JF_INLINE static F loose_product(const F& a, const F& b) { return a * b; }
  JF_INLINE static F reduced(const F& x) { return x; }
};

// The transform of 2^Bits terms with a power of Prime::kRoot32, to bit-reversed order.
template <int Bits, class Butterflies, int First = 0, class Term, int N>
JF_INLINE void small_transform(Term (&x)[N]) {
  if constexpr (Bits > 0) {
    constexpr int kHalf = 1 << (Bits - 1);
    for_each_index<kHalf>([&](auto index) __attribute__((always_inline)) {
      constexpr int i = decltype(index)::kValue;
      const Term a = x[First + i], b = x[First + kHalf + i];
      x[First + i] = a + b;
      if constexpr (i == 0) {
        x[First + kHalf] = a - b;
      } else {
        x[First + kHalf + i] = Butterflies::template rotated_difference<16 * i / kHalf>(a, b);
      }
    });
    small_transform<Bits - 1, Butterflies, First>(x);
    small_transform<Bits - 1, Butterflies, First + kHalf>(x);
  }
}

// A whole step on the inputs x. Afterwards x[i] belongs at digit i. The callbacks give the scale of
// a digit, entry `index` of this position's twiddles in step.table, and Ntt::twiddles.
template <int Bits, class Butterflies, class F, class Scale, class Tabled, class Generated>
JF_INLINE void compute_step(const NttStep& step, F (&x)[1 << Bits], Scale scale, Tabled tabled,
                            Generated generated) {
  if (step.scales_inputs) {
    JF_UNROLL
    for (int j = 1; j < 1 << Bits; ++j)
      x[j] = Butterflies::loose_product(x[j], scale(step.sources[j]));
  }
  typename Butterflies::Term terms[1 << Bits];
  JF_UNROLL
  for (int j = 0; j < 1 << Bits; ++j) terms[j] = Butterflies::enter(x[j], j == 0);
  small_transform<Bits, Butterflies>(terms);
  JF_UNROLL
  for (int i = 0; i < 1 << Bits; ++i) x[i] = Butterflies::leave(terms[i]);
  if (step.twiddles == NttStep::kNone) return;
  const auto times = [&](auto twiddle) __attribute__((always_inline)) {
    for_each_index<1 << Bits, 1>([&](auto k) __attribute__((always_inline)) {
      constexpr int i = reverse_bits(decltype(k)::kValue, Bits);
      x[i] = Butterflies::loose_product(x[i], twiddle(decltype(k)::kValue));
    });
  };
  if (step.twiddles == NttStep::kTabled) {
    times([&](int k) __attribute__((always_inline)) { return tabled(k * kTwiddleGroup); });
    return;
  }
  Ntt::Twiddles<F> next = generated();
  x[0] = Butterflies::loose_product(x[0], next.first);
  times([&](int) __attribute__((always_inline)) {
    return next.first = Butterflies::loose_product(next.first, next.ratio);
  });
  if (step.low_bits > 0) return;
  JF_UNROLL
  for (int i = 0; i < 1 << Bits; ++i) x[i] = Butterflies::reduced(x[i]);
}

// Each plane of [rows, 2^bits] words, with the bits of the index reversed.
struct BitReverse {
  Planes in, out;
  int planes;
  i64 rows;
  int bits;
};
void run(Device&, const BitReverse&);

}  // namespace jf
