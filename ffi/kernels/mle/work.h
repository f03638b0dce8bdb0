#pragma once

#include "runtime/device.h"

namespace jf {

// For each of `rows` points, several small eq tables, each over a range of the point's variables.
struct EqTables {
  struct Table {
    Rows out;  // the first out.length entries of the table
    i64 first_variable, variables;
  };
  static constexpr int kMaxTables = 8;

  FieldRows point;
  i64 rows;
  bool monomial = false;  // factors (1, z) in place of (1 - z, z)
  int count = 0;
  Table tables[kMaxTables];

  // The product over the table's variables of z or 1 - z. choose(bit, if_set, if_clear) looks at a
  // bit of the entry's index, and coordinate(k) is variable k of the point.
  template <class E, class Coordinate, class Choose>
  JF_INLINE E entry(const Table& table, Coordinate coordinate, Choose choose) const {
    const auto factor = [&](i64 bit) {
      const E z = coordinate(table.first_variable + table.variables - 1 - bit);
      const E if_clear = monomial ? E::one() : E::one() - z;
      return bit < 32 ? choose(int(bit), z, if_clear) : if_clear;
    };
    E product = table.variables > 0 ? factor(0) : E::one();
    for (i64 bit = 1; bit < table.variables; ++bit) product = product * factor(bit);
    return product;
  }
};
void run(Device&, const EqTables&);

// A row of out is the start of the products high[row, h] * low[row, l], with l running fastest.
// low.length is a power of two.
struct OuterProduct {
  FieldId field;
  Rows high, low, out;
  i64 rows;
};
void run(Device&, const OuterProduct&);

// out[row] = the product over k of a[k] * b[k] + (1 - a[k]) * (1 - b[k]).
struct EqPolynomial {
  FieldId field;
  Rows a, b;
  Planes out;
  i64 rows;

  template <class E>
  JF_INLINE void compute(i64 row) const {
    E product = E::one();
    for (i64 k = 0; k < a.length; ++k) {
      const E x = a.get<E>(a.start(row) + k), y = b.get<E>(b.start(row) + k), xy = x * y;
      product = product * (xy + xy + E::one() - x - y);
    }
    out.set(row, product);
  }
};
void run(Device&, const EqPolynomial&);

// out[row, i] = 1 if i >= threshold[row], else 0.
struct StepTable {
  const u32* thresholds;  // low word, high word
  Rows out;
  i64 rows;
  int planes;
  u32 one[kMaxPlanes];

  JF_INLINE i64 zeros(i64 row) const {
    const u64 threshold = join(thresholds[2 * row], thresholds[2 * row + 1]);
    return threshold < u64(out.length) ? threshold : out.length;
  }
};
void run(Device&, const StepTable&);

// Combines the entries of each row in pairs (a, b) with one scalar. A missing b is the padding.
struct Bind {
  FieldRows table, scalar;
  Rows padding;  // in the table's field; of length 0 where the padding is zero
  Rows out;
  i64 rows;
  bool interpolate;  // a + scalar * (b - a), or else a + scalar * b
  bool neighbours;   // pairs are (2i, 2i + 1), or else (i, i + out.length)

  // A FRI fold first turns pair i into ((a + b) / 2, (a - b) * high[i / L] * low[i % L]), where
  // L = low.length is a power of two. Both are in the prime field. Other folds have L = 0.
  Rows high, low;
  int low_bits;

  // `load_low(index)` reads low.
  template <class A, class LoadLow>
  JF_INLINE void split_for_fri(A& a, A& b, i64 row, i64 pair, LoadLow load_low) const {
    using F = typename A::Base;
    const F factor = high.get<F>(high.start(row) + (pair >> low_bits)) *
                     load_low(low.start(row) + (pair & (low.length - 1)));
    const A difference = a - b;
    a = (a + b) * F::integer(F::Prime::kModulus / 2 + 1);
    b = difference * factor;
  }

  JF_INLINE i64 first_of(i64 pair) const { return neighbours ? 2 * pair : pair; }
  JF_INLINE i64 gap() const { return neighbours ? 1 : out.length; }

  template <class A>
  JF_INLINE A padding_of(i64 row) const {
    return padding.length == 0 ? A::zero() : padding.get<A>(padding.start(row));
  }

  template <class A, class B>
  JF_INLINE Common<A, B> combine(const A& a, const A& b, const B& by) const {
    return a + (interpolate ? b - a : b) * by;
  }
};
void run(Device&, const Bind&);

}  // namespace jf
