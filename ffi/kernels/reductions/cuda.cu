#include <algorithm>

#include "field/accumulator.h"
#include "kernels/reductions/work.h"
#include "runtime/launch.cuh"
#include "runtime/memory.cuh"

namespace jf {
namespace {

constexpr int kDotBlock = 128, kMaxTeamBits = 9;

// A team of 2^team_bits lanes takes `Members` segments of one group, and loads their y once.
template <class A, class B, int Members, bool Aligned>
__global__ void __launch_bounds__(Members == 1 ? 1 << kMaxTeamBits : kDotBlock,
                                  Members > 1 && A::kWords == 1 ? 7 : 1)
    dot_segments(const __grid_constant__ SegmentDot p, int prefetched, int team_bits,
                 Divisor teams_per_group) {
  let_next_kernel_start();
  const int team = 1 << team_bits, lane = threadIdx.x & (team - 1);
  const auto [group_index, first_member] = teams_per_group.split(thread_index() >> team_bits);
  const SegmentDot::Group group = p.group(group_index);
  SegmentDot::Member members[Members];
  int longest = 0;
  JF_UNROLL
  for (int m = 0; m < Members; ++m) {
    const i64 index = first_member + m * teams_per_group.value;
    members[m] = p.member(group, index);
    if (group_index >= p.groups || index >= p.members) members[m].length = -1;
    longest = max(longest, members[m].length);
  }

  JF_UNROLL
  for (int m = 0; m < Members && prefetched && lane == 0; ++m) {
    JF_UNROLL
    for (int w = 0; w < A::kWords; ++w)
      prefetch_block(p.x.plane[w] + members[m].x_start, min(members[m].length, prefetched));
  }
  await_earlier_kernel();

  Accumulator<A, B> sums[Members];
  const int y_length = p.weighted ? longest : 0;
  for (Quad<Aligned, int> quad(lane, team); quad.first < longest; quad.first += 4 * team) {
    A x[Members][4];
    B y[4];
    JF_UNROLL
    for (int m = 0; m < Members; ++m) {
      quad.template load<Reuse::kOnce>(x[m], p.x, members[m].x_start, members[m].length, A::zero());
    }
    quad.template load<Reuse::kOften>(y, p.y, group.y_start, y_length, B::one());
    JF_UNROLL
    for (int m = 0; m < Members; ++m) sums[m].add(x[m], y);
  }
  JF_UNROLL
  for (int m = 0; m < Members; ++m) {
    const auto sum = team_sum(sums[m].value(), Members == 1 ? team : min(team, kWarp));
    if (lane == 0 && members[m].length >= 0) p.out.set(members[m].out_index, sum);
  }
}

// A thread takes one very short segment. It needs few registers, so many are in flight.
template <class A, class B, bool Aligned>
__global__ void __launch_bounds__(kDotBlock)
    dot_short_segments(const __grid_constant__ SegmentDot p, Divisor members) {
  await_earlier_kernel();
  const auto [group_index, member_index] = members.split(thread_index());
  if (group_index >= p.groups) return;
  const SegmentDot::Group group = p.group(group_index);
  const SegmentDot::Member member = p.member(group, member_index);
  Accumulator<A, B> sum;
#pragma unroll 1
  for (Quad<Aligned, int> quad(0, 1); quad.first < member.length; quad.first += 4) {
    A x[4];
    B y[4];
    quad.template load<Reuse::kOften>(x, p.x, member.x_start, member.length, A::zero());
    quad.template load<Reuse::kOften>(y, p.y, group.y_start, p.weighted ? member.length : 0,
                                      B::one());
    sum.add(x, y);
  }
  p.out.set(member.out_index, sum.value());
}

template <class A, class B, bool Aligned>
void launch_dot_segments(Device& device, const SegmentDot& p) {
  const i64 count = p.groups * p.members;
  const bool is_small = count * p.segment < i64(1) << 21;  // so that only latency counts
  if (p.segment <= (is_small ? 8 : 16)) {
    return launch(device, dot_short_segments<A, B, Aligned>,
                  grid_of(count, kDotBlock).starting_early(), p, Divisor(p.members));
  }
  const int one_step = ceil_log2(ceil_div(p.segment, 4));  // the team that needs only one step
  // The first loads need not wait for the weights to be made. An extension has enough in flight.
  const int prefetched =
      p.repeated && p.segment >= 512 && A::kDegree == 1 ? 512 / A::kWords + 3 : 0;
  const auto with_team = [&](auto kernel, int members, int team_bits) {
    const i64 teams = ceil_div(p.members, members);
    const int block = team_bits > 5 ? 1 << team_bits : kDotBlock;
    launch(device, kernel, grid_of(p.groups * teams << team_bits, block).starting_early(), p,
           prefetched, team_bits, Divisor(teams));
  };
  if (is_small) {
    return with_team(dot_segments<A, B, 1, Aligned>, 1, lesser(one_step, kMaxTeamBits));
  }
  // Eight steps outweigh the sum across the team, but an aligned team covers at least 64 bytes.
  // Lone threads rely on the L1 cache to keep their lines, which it does only for one plane.
  constexpr int kLeastBits = Aligned || A::kWords == 2 ? 2 : A::kWords >= 4 ? 3 : 0;
  // In a short segment, idle lanes waste more in products than wide loads save.
  constexpr int kLeastIfShort = lesser(kLeastBits, A::Prime::kWords == 2 ? 1 : 2);
  const int team_bits = std::clamp(one_step - 3, p.segment <= 64 ? kLeastIfShort : kLeastBits, 5);
  if (p.members == 1) return with_team(dot_segments<A, B, 1, Aligned>, 1, team_bits);
  with_team(dot_segments<A, B, 2, Aligned>, 2, team_bits);
}

// A thread takes four columns, and every splits-th line of them, so that narrow matrices coalesce.
template <class A, class B, bool Aligned>
__global__ void __launch_bounds__(kDotBlock, A::kWords == 1 ? 4 : 1)
    dot_columns(const __grid_constant__ ColumnDot p, Divisor quads, Divisor splits) {
  const auto [part, quad_index] = quads.split(thread_index());
  const auto [row, split] = splits.split(part);
  if (row >= p.rows) return;
  const Quad<Aligned> quad(quad_index, quads.value);
  const i64 x_start = p.x.start(row), y_start = p.y.start(row);

  constexpr int kLines = A::kWords == 1 ? 8 : 2;  // loads in flight
  Accumulator<A, B> sums[4];
  for (i64 first = split; first < p.depth; first += kLines * p.splits) {
    A x[kLines][4];
    B y[kLines];
    JF_UNROLL
    for (int k = 0; k < kLines; ++k) {
      const i64 line = first + k * p.splits;
      quad.template load<Reuse::kOnce>(x[k], p.x, x_start + line * p.width,
                                       line < p.depth ? p.width : 0, A::zero());
      y[k] = p.weighted && line < p.depth ? p.y.get<B>(y_start + line) : B::one();
    }
    JF_UNROLL
    for (int j = 0; j < 4; ++j) {
      JF_UNROLL
      for (int k = 0; k < kLines; k += 2) sums[j].add({x[k][j], x[k + 1][j]}, {y[k], y[k + 1]});
    }
  }
  const Common<A, B> totals[4] = {sums[0].value(), sums[1].value(), sums[2].value(),
                                  sums[3].value()};
  quad.store(totals, p.out, part * p.width, p.width);
}

// Where y is as large as x, a thread takes one column: it has loads enough in flight.
template <class A, class B>
__global__ void __launch_bounds__(kDotBlock)
    dot_column_pairs(const __grid_constant__ ColumnDot p, Divisor width, Divisor splits) {
  const auto [part, column] = width.split(thread_index());
  const auto [row, split] = splits.split(part);
  if (row >= p.rows) return;
  const i64 x_start = p.x.start(row) + column, y_start = p.y.start(row) + column;
  Accumulator<A, B> sum;
#pragma unroll(A::kWords + B::kWords > 3 ? 2 : 4)
  for (i64 line = split; line < p.depth; line += p.splits) {
    sum.add(p.x.get<A>(x_start + line * p.width), p.y.get<B>(y_start + line * p.width));
  }
  p.out.set(part * p.width + column, sum.value());
}

}  // namespace

void run(Device& device, const SegmentDot& p) {
  const bool aligned = p.segment % 4 == 0 && rows_are_aligned(p.x) && rows_are_aligned(p.y);
  with_fields(p.x.field, p.y.field, [&](auto a, auto b) {
    using A = decltype(a);
    using B = decltype(b);
    (aligned ? launch_dot_segments<A, B, true> : launch_dot_segments<A, B, false>)(device, p);
  });
}

void run(Device& device, const ColumnDot& p) {
  const bool aligned = p.width % 4 == 0 && is_aligned(p.x) && is_aligned(p.out);
  const bool pairs = (p.weighted && !p.y_is_column);
  const Divisor across(pairs ? p.width : ceil_div(p.width, 4));
  with_fields(p.x.field, p.y.field, [&](auto a, auto b) {
    using A = decltype(a);
    using B = decltype(b);
    const auto kernel = pairs     ? dot_column_pairs<A, B>
                        : aligned ? dot_columns<A, B, true>
                                  : dot_columns<A, B, false>;
    launch(device, kernel, grid_of(p.rows * p.splits * across.value, kDotBlock), p, across,
           Divisor(p.splits));
  });
}

}  // namespace jf
