#pragma once

#include "runtime/keys.h"

namespace jf {

// counts[row, b] is the number of indices in the row that equal b. Other indices count nowhere.
struct Histogram {
  Rows indices;
  u32* counts;
  i64 rows, bins;
};
void run(Device&, const Histogram&);

// places[row, q] is the first place of query q in the row's table, or all ones. Each table gets a
// hash table with linear probing. A slot holds a key's first word and then its place, so a key of
// one word takes one random access.
struct Find {
  static constexpr u64 kFree = ~0ull;

  Keys table, queries;
  u32* places;
  i64 rows, tables;
  u64* slots;
  int slot_bits;

  // A key on its way through the slots.
  struct Probe {
    i64 which, index;  // the table's number, and where the key lies
    u32 first_word, slot;
  };

  JF_INLINE Probe probe(i64 which, const Keys& keys, i64 index) const {
    constexpr u64 kOdd = 0x9e3779b97f4a7c15ull;
    const u32 first_word = keys.planes[0][index];
    u64 hash = first_word * kOdd;
    for (int w = 1; w < keys.words; ++w) hash = (hash ^ hash >> 32 ^ keys.planes[w][index]) * kOdd;
    return {which, index, first_word, u32((hash ^ hash >> 32) * kOdd >> (64 - slot_bits))};
  }
  JF_INLINE u64& slot_of(const Probe& at) const { return slots[(at.which << slot_bits) + at.slot]; }
  JF_INLINE void advance(Probe& at) const { at.slot = (at.slot + 1) & ~0u >> (32 - slot_bits); }

  JF_INLINE bool holds(u64 slot, const Keys& keys, const Probe& at) const {
    return low(slot) == at.first_word &&
           (keys.words == 1 || table.equal(at.which * table.length + high(slot), keys, at.index));
  }

  // `exchange(slot, expected, desired)` is an atomic compare-and-swap that returns the old value.
  template <class Exchange>
  JF_INLINE void insert(i64 which, u32 place, Exchange exchange) const {
    const i64 index = which * table.length + place;
    // Of a stretch of equal keys, such as padding, only the first can be a first place.
    if (place > 0 && table.equal(index, table, index - 1)) return;
    Probe at = probe(which, table, index);
    for (u64 expected = kFree;;) {
      const u64 held = exchange(&slot_of(at), expected, join(at.first_word, place));
      if (held == expected) return;
      const bool same_key = holds(held, table, at);
      if (same_key && high(held) < place) return;
      expected = same_key ? held : kFree;
      if (!same_key) advance(at);
    }
  }

  // Queries first, first + step, ... of a row, as far as `end`. Their first loads overlap.
  template <int Count>
  JF_INLINE void look_up(i64 row, i64 first, i64 step, i64 end) const {
    const i64 which = table.map(row), start = queries.start(row);
    Probe at[Count];
    u64 held[Count];
    JF_UNROLL
    for (int k = 0; k < Count; ++k)
      at[k] = probe(which, queries, start + lesser(first + k * step, end - 1));
    JF_UNROLL
    for (int k = 0; k < Count; ++k) held[k] = slot_of(at[k]);
    JF_UNROLL
    for (int k = 0; k < Count; ++k) {
      while (held[k] != kFree && !holds(held[k], queries, at[k]))
        advance(at[k]), held[k] = slot_of(at[k]);
      if (first + k * step < end) places[row * queries.length + first + k * step] = high(held[k]);
    }
  }
};
void run(Device&, const Find&);

}  // namespace jf
