#pragma once

#include "runtime/device.h"

namespace jf {

// The running sum or product down the middle axis of [outer, length, inner].
struct Scan {
  FieldId field;
  bool product, exclusive, reverse;
  Planes in, out;
  i64 outer, length, inner;
};
void run(Device&, const Scan&);

// One pass over a Scan whose middle axis is cut into chunks. `totals` is [outer, chunks, inner].
struct ChunkPass : Scan {
  enum class Mode {
    kTotals,    // writes each chunk's total to `totals`, and does not use `out`
    kScan,      // scans each chunk by itself
    kContinue,  // scans each chunk, starting from its entry in `totals`
  };
  Mode mode;
  i64 chunk, chunks;
  Planes totals;
};
void run(Device&, const ChunkPass&);

// A scan from ChunkPasses: totals, their scan, then each chunk from its own start. It reads the
// input twice, unless a chunk is the whole axis.
void scan_in_chunks(Device& device, const Scan& scan, i64 chunk);

// The chunk that gives the back end enough parallel work.
i64 preferred_chunk(const Scan& scan);

template <class E, bool Product>
struct Monoid {
  using Element = E;
  template <class Word>
  using On = Monoid<typename E::template On<Word>, Product>;

  static constexpr bool kCheap = !Product || E::kWords == 1;  // in code size

  JF_INLINE static E identity() { return E::integer(Product); }
  JF_INLINE E operator()(const E& a, const E& b) const {
    if constexpr (Product) {
      return a * b;
    } else {
      return a + b;
    }
  }
};

// Calls visit(Monoid). A sum in an extension has been split into its coefficients by then.
template <class Visit>
void with_monoid(const Scan& scan, Visit&& visit) {
  with_field(scan.field, [&]<class E>(E) {
    if (scan.product) return visit(Monoid<E, true>());
    require(E::kDegree == 1, "a sum must be in a prime field");
    visit(Monoid<typename E::Base, false>());
  });
}

}  // namespace jf
