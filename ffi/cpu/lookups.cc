#include "handlers/lookups.h"

#include <algorithm>

#include "cpu/parallel.h"

namespace jf {

// Parts of a long row count into tables of their own, which are then added.
void run(Device& device, const Histogram& p) {
  constexpr i64 kMostParts = 16;
  const i64 length = p.indices.length;
  const i64 parts =
      std::clamp(length / greater(32 * p.bins, kWordsPerTask), 1ll, ceil_div(kMostParts, p.rows));
  const i64 part_length = ceil_div(length, parts);
  u32* tables = parts == 1 ? p.counts : device.allocate<u32>(p.rows * parts * p.bins);
  parallel_rows(device, p.rows, parts, part_length + p.bins, [=](i64 row, i64 begin, i64 end) {
    const u32* indices = p.indices.plane[0] + p.indices.start(row);
    const u32 bins = p.bins;
    for (i64 part = begin; part < end; ++part) {
      u32* counts = tables + (row * parts + part) * bins;
      std::fill_n(counts, bins, 0);
      for (i64 i = part * part_length, stop = lesser(length, i + part_length); i < stop; ++i) {
        if (indices[i] < bins) ++counts[indices[i]];
      }
    }
  });
  if (parts == 1) return;
  parallel_rows(device, p.rows, p.bins, parts, [=](i64 row, i64 begin, i64 end) {
    for (i64 bin = begin; bin < end; ++bin) {
      u32 total = 0;
      for (i64 part = 0; part < parts; ++part) total += tables[(row * parts + part) * p.bins + bin];
      p.counts[row * p.bins + bin] = total;
    }
  });
}

void run(Device& device, const Find& p) {
  parallel_for(device, p.tables << p.slot_bits, 1, [slots = p.slots](i64 begin, i64 end) {
    std::fill(slots + begin, slots + end, Find::kFree);
  });
  parallel_rows(device, p.tables, p.table.length, 8, [p](i64 which, i64 begin, i64 end) {
    for (i64 place = begin; place < end; ++place) {
      p.insert(which, place, [](u64* slot, u64 expected, u64 desired) {
        return __sync_val_compare_and_swap(slot, expected, desired);
      });
    }
  });
  parallel_rows(device, p.rows, p.queries.length, 8, [p](i64 row, i64 begin, i64 end) {
    for (i64 query = begin; query < end; query += 4) p.look_up<4>(row, query, 1, end);
  });
}

}  // namespace jf
