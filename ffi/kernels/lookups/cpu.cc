#include <algorithm>
#include <bit>

#include "field/simd.h"
#include "kernels/lookups/work.h"
#include "runtime/parallel.h"

namespace jf {
namespace {

using simd::kLanes;
using simd::Word;

// Increments of one bin wait for each other, so a block that has a frequent index takes it out.
void count_indices(const u32* indices, i64 length, u32* counts, u32 bins) {
  constexpr int kBlock = 256, kFewBins = 8;
  for (; length > 0; length -= kBlock, indices += kBlock) {
    const auto differing = [&](int i, u32 index) {
      return nonzero_lanes(Word::load(indices + i) ^ Word(index));
    };
    const u32* rest = indices;
    int left = lesser(length, kBlock);
    u32 others[kBlock + kLanes];
    if (bins <= kFewBins && left == kBlock) {  // all are frequent
      for (u32 bin = 0; bin < bins; ++bin) {
        int unequal = 0;
        for (int i = 0; i < kBlock; i += kLanes) unequal += std::popcount(differing(i, bin));
        counts[bin] += kBlock - unequal;
      }
      continue;
    }
    for (int tried = 0; tried < 2 && left == kBlock; ++tried) {
      const u32 frequent = indices[tried];
      if (frequent >= bins || std::popcount(differing(kLanes, frequent)) > kLanes * 3 / 4) continue;
      left = 0, rest = others;
      for (int i = 0; i < kBlock; i += kLanes) {
        const u32 bits = differing(i, frequent);
        store_chosen(others + left, Word::load(indices + i), bits);
        left += std::popcount(bits);
      }
      counts[frequent] += kBlock - left;
    }
    JF_UNROLL
    for (int i = 0; i < left; ++i) {
      if (rest[i] < bins) ++counts[rest[i]];
    }
  }
}

}  // namespace

// Parts of a long row count into tables of their own, which are then added.
void run(Device& device, const Histogram& p) {
  constexpr i64 kMostParts = 16;
  const i64 length = p.indices.length;
  const i64 parts =
      std::clamp(length / greater(8 * p.bins, kWordsPerTask), 1ll, ceil_div(kMostParts, p.rows));
  const i64 part_length = ceil_div(length, parts);
  u32* tables = parts == 1 ? p.counts : device.allocate<u32>(p.rows * parts * p.bins);
  parallel_rows(device, p.rows, parts, part_length + p.bins, [=](i64 row, i64 begin, i64 end) {
    const u32* indices = p.indices.plane[0] + p.indices.start(row);
    const u32 bins = p.bins;
    for (i64 part = begin; part < end; ++part) {
      u32* counts = tables + (row * parts + part) * bins;
      std::fill_n(counts, bins, 0);
      const i64 first = lesser(part * part_length, length);
      count_indices(indices + first, lesser(part_length, length - first), counts, bins);
    }
  });
  if (parts == 1) return;
  parallel_rows(device, p.rows, p.bins, parts, [=](i64 row, i64 begin, i64 end) {
    for (i64 bin = begin; bin < end; bin += kLanes) {
      Word total(0u);
      for (i64 part = 0; part < parts; ++part)
        total = total + Word::load(tables + (row * parts + part) * p.bins + bin, end - bin);
      total.store(p.counts + row * p.bins + bin, end - bin);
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
