#include <algorithm>
#include <bit>

#include "field/simd.h"
#include "kernels/runs/work.h"
#include "runtime/parallel.h"

namespace jf {
namespace {

using simd::kLanes;
using simd::Word;

constexpr i64 kChunk = 1 << 13;

// Bit i is set if key `first + i` of the `count` differs from the next key, which must exist.
JF_INLINE u32 changes(const Keys& keys, i64 first, int count) {
  u32 bits = 0;
  for (int w = 0; w < keys.words; ++w) {
    const Keys::Plane plane = keys.planes[w];
    for (int i = 0; i < count; i += kLanes) {
      const u32* at = &plane[first + i];
      const int words = (count - i) << plane.shift;
      const auto differs = [&](int from) {
        return Word::load(at + from, words - from) ^
               Word::load(at + from + (1 << plane.shift), words - from);
      };
      Word difference = differs(0);
      if (plane.shift) {  // both halves at once
        const Word rest = differs(kLanes);
        difference = simd::shuffle<[](int lane) { return 2 * lane; }>(difference.v, rest.v) |
                     simd::shuffle<[](int lane) { return 2 * lane + 1; }>(difference.v, rest.v);
      }
      bits |= nonzero_lanes(difference) << i;
    }
    w += plane.shift;
  }
  return bits;
}

// The runs that end in a chunk: how many there are, and where the last one ends.
struct Progress {
  u32 runs, end;
};

// Marks the last key of each run in `ends`, one bit a key.
Progress mark_ends(const Keys& keys, i64 row, i64 begin, u32* ends) {
  Progress progress{};
  const i64 start = keys.start(row), stop = lesser(begin + kChunk, keys.length);
  for (i64 i = begin; i < stop; i += 32) {
    const i64 followed = keys.length - 1 - i;
    const u32 bits = followed >= 32 ? changes(keys, start + i, 32)
                                    : changes(keys, start + i, followed) | 1u << followed;
    *ends++ = bits;
    progress.runs += std::popcount(bits);
    if (bits) progress.end = i + std::bit_width(bits);
  }
  return progress;
}

// Writes word_at(i) for the chunk's keys i that end a run, and up to kLanes more words.
template <class WordAt>
i64 list_at_ends(u32* to, const u32* ends, i64 keys, WordAt word_at) {
  u32* next = to;
  for (i64 i = 0; i < keys; i += 32) {
    const u32 marks = *ends++;
    for (int part = 0; part < 32 && marks; part += kLanes) {
      const u32 bits = marks >> part & ~(~0u << kLanes);
      store_chosen(next, word_at(i + part), bits);
      next += std::popcount(bits);
    }
  }
  return next - to;
}

void write_runs(const RunLengthEncode& p, i64 row, i64 begin, const u32* ends, Progress before) {
  const i64 stop = lesser(begin + kChunk, p.keys.length), size = p.values.length;
  u32 run_ends[1 + kChunk + kLanes], listed[kChunk + kLanes];
  run_ends[0] = before.end;
  const i64 runs = list_at_ends(run_ends + 1, ends, stop - begin,
                                [&](i64 i) { return Word::iota() + Word(u32(begin + i + 1)); });
  const i64 in = p.keys.start(row) - 1, out = row * size + before.runs;
  const i64 fitting = lesser(runs, size - before.runs);
  // Every key that ends no run leaves one slot to clear; they are shared out from the row's end.
  const i64 zeros_end = lesser(p.keys.length - (begin - before.runs), size);
  const i64 zeros_begin = lesser(p.keys.length - (stop - before.runs - runs), size);
  for (int w = 0; w < p.keys.words; ++w) {
    const Keys::Plane from = p.keys.planes[w], to = p.values.planes[w];
    if (from.shift || fitting < 2 * kLanes) {
      for (i64 r = 0; r < fitting; ++r) to[out + r] = from[in + run_ends[r + 1]];
      continue;
    }
    list_at_ends(listed, ends, stop - begin, [&](i64 i) {
      return Word::load(from.words + in + 1 + begin + i, stop - begin - i);
    });
    std::copy_n(listed, fitting, &to[out]);
  }
  u32* counts = p.counts;
  for (i64 r = 0; r < fitting; ++r) counts[out + r] = run_ends[r + 1] - run_ends[r];
  for (int w = 0; w < p.values.words; w += 1 + p.values.planes[w].shift) {
    const Keys::Plane to = p.values.planes[w];
    std::fill(&to[row * size + zeros_begin], &to[row * size + zeros_end], 0);
  }
  std::fill(counts + row * size + zeros_begin, counts + row * size + zeros_end, 0);
}

}  // namespace

void run(Device& device, const RunLengthEncode& p) {
  const i64 chunks = ceil_div(p.keys.length, kChunk);
  const i64 words = lesser(p.keys.length, kChunk) * p.keys.words;
  if (chunks == 1) {
    return parallel_for(device, p.rows, 2 * words, [p](i64 begin, i64 end) {
      u32 ends[kChunk / 32];
      for (i64 row = begin; row < end; ++row) {
        p.num_runs[row] = mark_ends(p.keys, row, 0, ends).runs;
        write_runs(p, row, 0, ends, {});
      }
    });
  }
  const i64 marks = ceil_div(p.keys.length, 32);
  u32* ends = device.allocate<u32>(p.rows * marks);
  Progress* progress = device.allocate<Progress>(p.rows * chunks);
  const auto for_each_chunk = [&](auto body) {
    parallel_rows(device, p.rows, chunks, words, [=](i64 row, i64 begin, i64 end) {
      for (i64 c = begin; c < end; ++c) {
        body(row, c * kChunk, ends + row * marks + c * (kChunk / 32), progress[row * chunks + c]);
      }
    });
  };
  for_each_chunk([p](i64 row, i64 begin, u32* ends, Progress& own) {
    own = mark_ends(p.keys, row, begin, ends);
  });
  parallel_for(device, p.rows, chunks, [=](i64 begin, i64 end) {
    for (i64 row = begin; row < end; ++row) {
      Progress before{};
      for (Progress& own : std::span(progress + row * chunks, chunks)) {
        const Progress after = {before.runs + own.runs, std::max(before.end, own.end)};
        own = std::exchange(before, after);
      }
      p.num_runs[row] = before.runs;
    }
  });
  for_each_chunk([p](i64 row, i64 begin, u32* ends, Progress& before) {
    write_runs(p, row, begin, ends, before);
  });
}

}  // namespace jf
