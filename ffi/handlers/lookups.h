#pragma once

#include "handlers/keys.h"

namespace jf {

// counts[row, b] is the number of indices in the row that equal b. Other indices count nowhere.
struct Histogram {
  Rows indices;
  u32* counts;
  i64 rows, bins;
};
void run(Device&, const Histogram&);

// places[row, q] is the first place of query q in the row's table, or kAbsent. Each table gets a
// hash table of places, with linear probing.
struct Find {
  static constexpr u32 kAbsent = ~0u;

  Keys table, queries;
  u32* places;
  i64 rows, tables;
  u32* slots;
  int slot_bits;

  JF_INLINE u32 first_slot(const Keys& keys, i64 index) const {
    u64 hash = 0;
    for (int w = 0; w < keys.words; ++w) {
      hash = (hash ^ keys.planes[w][index]) * 0x9e3779b97f4a7c15ull;
      hash ^= hash >> 32;
    }
    return hash * 0x9e3779b97f4a7c15ull >> (64 - slot_bits);
  }
  JF_INLINE u32 next_slot(u32 slot) const { return (slot + 1) & ~0u >> (32 - slot_bits); }

  // `exchange(slot, expected, desired)` is an atomic compare-and-swap that returns the old value.
  template <class Exchange>
  JF_INLINE void insert(i64 which, u32 place, Exchange exchange) const {
    const i64 start = which * table.length;
    // Of a stretch of equal keys, such as padding, only the first can be a first place.
    if (place > 0 && table.equal(start + place, table, start + place - 1)) return;
    u32 slot = first_slot(table, start + place);
    for (u32 expected = kAbsent;;) {
      const u32 held = exchange(slots + (which << slot_bits) + slot, expected, place);
      if (held == expected) return;
      const bool same_key = table.equal(start + held, table, start + place);
      if (same_key && held < place) return;
      expected = same_key ? held : kAbsent;
      if (!same_key) slot = next_slot(slot);
    }
  }

  JF_INLINE void look_up(i64 row, i64 query) const {
    const i64 which = table.map(row), at = queries.start(row) + query;
    u32 place;
    for (u32 slot = first_slot(queries, at);; slot = next_slot(slot)) {
      place = slots[(which << slot_bits) + slot];
      if (place == kAbsent || table.equal(which * table.length + place, queries, at)) break;
    }
    places[row * queries.length + query] = place;
  }
};
void run(Device&, const Find&);

}  // namespace jf
