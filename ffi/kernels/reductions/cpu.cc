#include "field/accumulator.h"
#include "field/packed.h"
#include "kernels/reductions/work.h"
#include "runtime/parallel.h"

namespace jf {
namespace {

// The lanes run along one segment.
template <class A, class B>
void dot_long_segment(const SegmentDot& p, i64 y_start, const SegmentDot::Member& member) {
  Accumulator<A, B> sum;
  int i = 0;
  for (; i + 2 * kLanes <= member.length; i += 2 * kLanes) {
    const A x[2] = {load<A>(p.x, member.x_start + i), load<A>(p.x, member.x_start + i + kLanes)};
    B y[2] = {B::one(), B::one()};
    if (p.weighted) y[0] = load<B>(p.y, y_start + i), y[1] = load<B>(p.y, y_start + i + kLanes);
    sum.add(x, y);
  }
  for (; i < member.length; i += kLanes) {
    sum.add(load<A>(p.x, member.x_start + i, member.length - i),
            p.weighted ? load<B>(p.y, y_start + i, member.length - i) : B::one());
  }
  p.out.set(member.out_index, sum_of_lanes(sum.value()));
}

// Each lane has a whole segment: those numbered from `first`, in the order of the output.
template <class A, class B>
void dot_short_segments(const SegmentDot& p, const Divisor& members, i64 first, int count) {
  i64 x_starts[kLanes], y_starts[kLanes];
  auto [group_index, member_index] = members.split(first);
  SegmentDot::Group group = p.group(group_index);
  bool one_y = true;
  for (int lane = 0; lane < kLanes; ++lane) {
    const SegmentDot::Member member = p.member(group, member_index);
    if (member.length < p.segment) {  // a ragged end: rare, so take the general way
      for (i64 item = first; item < first + count; ++item) {
        const auto [g, m] = members.split(item);
        dot_long_segment<A, B>(p, p.group(g).y_start, p.member(p.group(g), m));
      }
      return;
    }
    x_starts[lane] = member.x_start;
    y_starts[lane] = group.y_start;
    if (lane + 1 < count && ++member_index == p.members) {
      group = p.group(++group_index);
      member_index = 0;
      one_y = false;
    }
  }
  Accumulator<A, B> sum;
  for (int i = 0; i < p.segment; ++i) {
    sum.add(gather<A>(p.x, x_starts, i), !p.weighted ? B::one()
                                         : one_y     ? p.y.get<B>(y_starts[0] + i)
                                                     : gather<B>(p.y, y_starts, i));
  }
  store(p.out, first, sum.value(), count);
}

template <class A, class B>
void dot_segments(const SegmentDot& p, i64 begin, i64 end) {
  const Divisor members(p.members);
  if (p.segment < 2 * kLanes) {
    for (i64 item = begin; item < end; item += kLanes) {
      dot_short_segments<A, B>(p, members, item, lesser(end - item, kLanes));
    }
    return;
  }
  for (i64 item = begin; item < end; ++item) {
    const auto [group_index, member_index] = members.split(item);
    const SegmentDot::Group group = p.group(group_index);
    dot_long_segment<A, B>(p, group.y_start, p.member(group, member_index));
  }
}

// The sums of a tile of columns stay in the L1 cache while the rows stream past.
constexpr i64 kTileColumns = 512;

template <class A, class B>
void dot_column_tile(const ColumnDot& p, i64 row, i64 split, i64 first_column) {
  const i64 columns = lesser(kTileColumns, p.width - first_column);
  const i64 x_start = p.x.start(row) + first_column, y_start = p.y.start(row);
  const i64 part = ceil_div(p.depth, p.splits), end = lesser(p.depth, (split + 1) * part);
  const int vectors = ceil_div(columns, kLanes);
  union Sums {  // so that only the sums in use are cleared
    Accumulator<A, B> at[kTileColumns / kLanes];
    Sums() {}
  } sums;
  for (int v = 0; v < vectors; ++v) sums.at[v] = {};

  constexpr int kStep = 4;
  for (i64 i = split * part; i < end; i += kStep) {
    B y[kStep];
    JF_UNROLL
    for (int k = 0; k < kStep; ++k) {
      y[k] = p.weighted && p.y_is_column && i + k < end ? p.y.get<B>(y_start + i + k) : B::one();
    }
    for (int v = 0; v < vectors; ++v) {
      A x[kStep];
      JF_UNROLL
      for (int k = 0; k < kStep; ++k) {
        const i64 offset = (i + k) * p.width + v * kLanes;
        const i64 count = i + k < end ? columns - v * kLanes : 0;
        x[k] = load<A>(p.x, x_start + offset, count);
        if (p.weighted && !p.y_is_column) {
          y[k] = load<B>(p.y, y_start + first_column + offset, count);
        }
      }
      sums.at[v].add(x, y);
    }
  }
  const i64 out_start = (row * p.splits + split) * p.width + first_column;
  for (int v = 0; v < vectors; ++v) {
    store(p.out, out_start + v * kLanes, sums.at[v].value(), columns - v * kLanes);
  }
}

}  // namespace

void run(Device& device, const SegmentDot& p) {
  with_fields(p.x.field, p.y.field, [&]<class A, class B>(A, B) {
    parallel_for(device, p.groups * p.members, p.segment * A::kWords,
                 [p](i64 begin, i64 end) { dot_segments<Packed<A>, Packed<B>>(p, begin, end); });
  });
}

void run(Device& device, const ColumnDot& p) {
  const i64 tile_elements = lesser(p.width, kTileColumns) * ceil_div(p.depth, p.splits);
  with_fields(p.x.field, p.y.field, [&]<class A, class B>(A, B) {
    parallel_rows(device, p.rows * p.splits, ceil_div(p.width, kTileColumns),
                  tile_elements * A::kWords, [p](i64 part, i64 begin, i64 end) {
                    for (i64 tile = begin; tile < end; ++tile) {
                      dot_column_tile<Packed<A>, Packed<B>>(p, part / p.splits, part % p.splits,
                                                            tile * kTileColumns);
                    }
                  });
  });
}

}  // namespace jf
