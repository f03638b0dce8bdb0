#include "field/packed.h"
#include "kernels/scans/work.h"
#include "runtime/parallel.h"

namespace jf {
namespace {

using Mode = ChunkPass::Mode;
using simd::Word;

// Moves every lane `Distance` places on in the scan's direction, and fills in from `fill`.
template <int Distance, bool Reverse, class P>
JF_INLINE P shifted(const P& x, const P& fill) {
  return shuffle<[](int i) {
    const int source = Reverse ? i + Distance : i - Distance;
    return source >= 0 && source < kLanes ? source : kLanes + i;
  }>(x, fill);
}

template <class M, bool Reverse, int Distance = 1, class P>
JF_INLINE P scan_lanes(const P& x) {
  if constexpr (Distance == kLanes) {
    return x;
  } else {
    return scan_lanes<M, Reverse, 2 * Distance>(
        M()(x, shifted<Distance, Reverse>(x, M::identity())));
  }
}

template <class M, class P = typename M::Element>
JF_INLINE P load_or_identity(const Planes& from, i64 index, i64 count) {
  const P x = load<P>(from, index, count);
  if (count >= kLanes) return x;
  return select(mask_below(Word::iota(), Word(u32(greater(count, 0)))), x, M::identity());
}

// The lanes run along the scanned axis.
template <class M, bool Reverse>
void scan_row_chunk(const ChunkPass& p, i64 part, i64 start, i64 length) {
  using P = typename M::Element;
  P carry = p.mode == Mode::kContinue ? p.totals.get<P>(part) : M::identity();
  const i64 vectors = ceil_div(length, kLanes);
  for (i64 v = 0; v < vectors; ++v) {
    const i64 i = (Reverse ? vectors - 1 - v : v) * kLanes;
    const P x =
        M()(scan_lanes<M, Reverse>(load_or_identity<M>(p.in, start + i, length - i)), carry);
    store(p.out, start + i, p.exclusive ? shifted<1, Reverse>(x, carry) : x, length - i);
    carry = shuffle<[](int) { return Reverse ? 0 : kLanes - 1; }>(x, x);
  }
}

// Each lane has a chunk of its own, which takes one operation an element where scan_lanes takes
// several. The chunks start at `starts`, and are `length` long.
template <class M>
void scan_side_by_side(const ChunkPass& p, i64 first_part, const i64 (&starts)[kLanes],
                       i64 length) {
  using P = typename M::Element;
  P running = p.mode == Mode::kContinue ? load<P>(p.totals, first_part) : M::identity();
  const i64 squares = ceil_div(length, kLanes);
  for (i64 s = 0; s < squares; ++s) {
    const i64 first = (p.reverse ? squares - 1 - s : s) * kLanes;
    const int count = lesser(length - first, kLanes);
    Word words[P::kWords][kLanes];
    for (int w = 0; w < P::kWords; ++w) {
      JF_UNROLL
      for (int lane = 0; lane < kLanes; ++lane)
        words[w][lane] = Word::load(p.in.plane[w] + starts[lane] + first, count);
      simd::transpose_square<1>(words[w]);
    }
    for (int k = 0; k < count; ++k) {
      const int i = p.reverse ? count - 1 - k : k;
      const P before = running;
      running = M()(before, P::from_words([&](int w) { return words[w][i]; }));
      for (int w = 0; w < P::kWords; ++w)
        words[w][i] = p.exclusive ? before.word(w) : running.word(w);
    }
    for (int w = 0; w < P::kWords; ++w) {
      simd::transpose_square<1>(words[w]);
      JF_UNROLL
      for (int lane = 0; lane < kLanes; ++lane)
        words[w][lane].store(p.out.plane[w] + starts[lane] + first, count);
    }
  }
}

template <class M>
void total_row_chunk(const ChunkPass& p, i64 part, i64 start, i64 length) {
  auto even = M::identity(), odd = even;  // two chains hide the latency of a product
  for (i64 i = 0; i < length; i += 2 * kLanes) {
    even = M()(even, load_or_identity<M>(p.in, start + i, length - i));
    odd = M()(odd, load_or_identity<M>(p.in, start + i + kLanes, length - i - kLanes));
  }
  p.totals.set(part, reduce_lanes(M()(even, odd), M()));
}

struct Extent {
  i64 start, length;
};

JF_INLINE Extent extent(const ChunkPass& p, const Divisor& chunks, i64 part) {
  const auto [row, index] = chunks.split(part);
  return {row * p.length + index * p.chunk, lesser(p.chunk, p.length - index * p.chunk)};
}

template <class M>
void row_chunks(const ChunkPass& p, i64 part, i64 end) {
  const Divisor chunks(p.chunks);
  while (part < end) {
    const auto [start, length] = extent(p, chunks, part);
    i64 starts[kLanes];
    int alike = 0;
    for (; p.mode != Mode::kTotals && alike < kLanes && part + alike < end; ++alike) {
      const Extent next = extent(p, chunks, part + alike);
      if (next.length != length) break;
      starts[alike] = next.start;
    }
    if (alike == kLanes) {
      scan_side_by_side<M>(p, part, starts, length);
    } else if (p.mode == Mode::kTotals) {
      total_row_chunk<M>(p, part, start, length);
    } else {
      (p.reverse ? scan_row_chunk<M, true> : scan_row_chunk<M, false>)(p, part, start, length);
    }
    part += alike == kLanes ? kLanes : 1;
  }
}

constexpr i64 kTileColumns = 512;

// The lanes run across the scanned axis.
template <class M>
void column_chunk(const ChunkPass& p, i64 part, i64 start, i64 length, i64 first_column) {
  using P = typename M::Element;
  const int columns = lesser(kTileColumns, p.inner - first_column);
  const i64 totals_start = part * p.inner + first_column;
  P running[kTileColumns / kLanes];
  for (int c = 0; c < columns; c += kLanes) {
    running[c / kLanes] = p.mode == Mode::kContinue
                              ? load<P>(p.totals, totals_start + c, columns - c)
                              : M::identity();
  }
  for (i64 i = 0; i < length; ++i) {
    const i64 at = (start + (p.reverse ? length - 1 - i : i)) * p.inner + first_column;
    for (int c = 0; c < columns; c += kLanes) {
      const P before = running[c / kLanes], after = M()(before, load<P>(p.in, at + c, columns - c));
      running[c / kLanes] = after;
      if (p.mode != Mode::kTotals) store(p.out, at + c, p.exclusive ? before : after, columns - c);
    }
  }
  for (int c = 0; c < columns && p.mode == Mode::kTotals; c += kLanes) {
    store(p.totals, totals_start + c, running[c / kLanes], columns - c);
  }
}

}  // namespace

i64 preferred_chunk(const Scan& scan) {
  constexpr i64 kEnoughTasks = 16;
  // An odd number of vectors keeps chunks that run side by side on different cache sets.
  if (scan.inner == 1 && scan.product) return 17 * kLanes;
  const bool enough = scan.outer * ceil_div(scan.inner, kTileColumns) >= kEnoughTasks;
  return enough ? scan.length : greater(kWordsPerTask / lesser(scan.inner, kTileColumns), 2);
}

void run(Device& device, const Scan& scan) { scan_in_chunks(device, scan, preferred_chunk(scan)); }

void run(Device& device, const ChunkPass& p) {
  with_monoid(p, [&]<class Scalar>(Scalar) {
    using M = typename Scalar::template On<Word>;
    const i64 words = p.chunk * lesser(p.inner, kTileColumns) * p.field.words;
    if (p.inner == 1) {
      return parallel_for(device, p.outer * p.chunks, words,
                          [p](i64 begin, i64 end) { row_chunks<M>(p, begin, end); });
    }
    const Divisor chunks(p.chunks);
    parallel_rows(device, p.outer * p.chunks, ceil_div(p.inner, kTileColumns), words,
                  [=](i64 part, i64 begin, i64 end) {
                    const auto [start, length] = extent(p, chunks, part);
                    for (i64 tile = begin; tile < end; ++tile) {
                      column_chunk<M>(p, part, start, length, tile * kTileColumns);
                    }
                  });
  });
}

}  // namespace jf
