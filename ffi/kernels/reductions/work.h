#pragma once

#include "runtime/device.h"

namespace jf {

// Cuts each row of x into segments, and gives each segment's dot product with y as
// out[row, segment]. The last segment may be short.
struct SegmentDot {
  static constexpr i64 kMaxSegment = 1 << 12;
  enum class Weights {
    kAlongside,  // y is cut as x is
    kRepeated,   // every segment meets the start of y
    kOnes,       // there is no y: a plain sum
  };

  SegmentDot(const FieldRows& x, const FieldRows& y, Weights weights, i64 rows, i64 segment,
             const Planes& out);

  FieldRows x, y;
  Planes out;
  int segment;
  i64 segments;  // in a row
  bool weighted, repeated;

  // The segments form groups whose members all meet the same part of y, to be loaded once.
  i64 groups, members;

  struct Group {
    i64 first_row, first_segment, y_start;
  };
  JF_INLINE Group group(i64 index) const {
    const auto [run, part] = groups_per_run_.split(index);
    const i64 row = run * rows_per_run_;
    return {row, part, y.start(row) + part * segment};
  }

  struct Member {
    i64 x_start, out_index;
    int length;
  };
  JF_INLINE Member member(const Group& group, i64 index) const {
    const auto [row_in_run, part_in_row] = members_per_row_.split(index);
    const i64 row = group.first_row + row_in_run, part = group.first_segment + part_in_row;
    return {x.start(row) + part * segment, row * segments + part,
            int(lesser(segment, x.length - part * segment))};
  }

 private:
  i64 rows_per_run_;  // neighbouring rows that have the same y
  Divisor groups_per_run_, members_per_row_;
};
void run(Device&, const SegmentDot&);

// x is [rows, depth, width], and y is the same or [rows, depth, 1]. The sum over depth of x * y is
// left in `splits` parts: out is [rows, splits, width]. A back end shares out the terms as it
// likes.
struct ColumnDot {
  FieldRows x, y;
  Planes out;
  i64 rows, depth, width, splits;
  bool weighted;     // false if there is no y: a plain sum
  bool y_is_column;  // true if y is [rows, depth, 1]
};
void run(Device&, const ColumnDot&);

}  // namespace jf
