#include <algorithm>

#include "field/packed.h"
#include "kernels/mle/work.h"
#include "runtime/parallel.h"

namespace jf {
namespace {

// The row and column of kLanes neighbouring elements of a flattened array, for rows too short to
// fill the lanes. Lanes past `count` repeat the last element.
struct LanePlaces {
  i64 row[kLanes], column[kLanes];

  JF_INLINE LanePlaces(const Divisor& length, i64 first, i64 count) {
    auto [r, c] = length.split(first);
    for (int lane = 0; lane < kLanes; ++lane) {
      row[lane] = r, column[lane] = c;
      if (lane + 1 < count && ++c == length.value) ++r, c = 0;
    }
  }
};

template <class P>
void fill_eq_table(const EqTables& p, const EqTables::Table& table, i64 begin, i64 end) {
  const FieldRows& point = p.point;
  const Divisor length(table.out.length);
  for (i64 first = begin; first < end; first += kLanes) {
    const LanePlaces places(length, first, end - first);
    const auto index = simd::Word::generate([&](int lane) { return places.column[lane]; });
    i64 starts[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) starts[lane] = places.row[lane] * point.length;
    const P entries = p.entry<P>(
        table,
        [&](i64 k) {
          return starts[0] == starts[kLanes - 1] ? point.get<P>(starts[0] + k)
                                                 : gather<P>(point, starts, k);
        },
        [&](int bit, const P& if_set, const P& if_clear) {
          return select(simd::Word(0u) - (index >> bit & simd::Word(1u)), if_set, if_clear);
        });
    store(table.out, first, entries, end - first);
  }
}

template <class A, class B>
void bind_row(const Bind& p, i64 row, i64 begin, i64 end) {
  const B scalar = p.scalar.get<B>(p.scalar.start(row));
  const A padding = p.padding_of<A>(row);
  const i64 start = p.table.start(row);
  const i64 whole_pairs = p.neighbours ? p.table.length / 2 : p.table.length - p.out.length;
  for (i64 i = begin; i < end; i += kLanes) {
    const i64 first = p.first_of(i), second = first + (p.neighbours ? kLanes : p.gap());
    const A u = load<A>(p.table, start + first, p.table.length - first);
    const A v = load<A>(p.table, start + second, p.table.length - second);
    A a = p.neighbours ? every_other<0>(u, v) : u;
    A b = p.neighbours ? every_other<1>(u, v) : v;
    if (i + kLanes > whole_pairs) {
      b = select(mask_below(simd::Word::iota(), simd::Word(u32(greater(whole_pairs - i, 0)))), b,
                 padding);
    }
    if (p.low.length) {
      p.split_for_fri(a, b, row, i,
                      [&](i64 at) { return load<typename A::Base>(p.low, at, end - i); });
    }
    store(p.out, row * p.out.length + i, p.combine(a, b, scalar), end - i);
  }
}

// Outputs [begin, end) of the flattened array, for rows too short to fill the lanes.
template <class A, class B>
void bind_across_rows(const Bind& p, i64 begin, i64 end) {
  const Divisor length(p.out.length);
  for (; begin < end; begin += kLanes) {
    const LanePlaces places(length, begin, end - begin);
    i64 firsts[kLanes], seconds[kLanes], others[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      const i64 entry = p.first_of(places.column[lane]);
      firsts[lane] = p.table.start(places.row[lane]) + entry;
      seconds[lane] = firsts[lane] + (entry + p.gap() < p.table.length ? p.gap() : 0);
    }
    const auto of_rows = [&]<class P>(const Rows& rows) {
      if (!rows.map.identity && rows.map.num_runs == 0) return rows.get<P>(0);
      for (int lane = 0; lane < kLanes; ++lane) others[lane] = rows.start(places.row[lane]);
      return gather<P>(rows, others);
    };
    const auto is_padded =
        simd::Word::generate([&](int lane) { return -u32(firsts[lane] == seconds[lane]); });
    const A padding = p.padding.length ? of_rows.template operator()<A>(p.padding) : A::zero();
    const A b = select(is_padded, padding, gather<A>(p.table, seconds));
    store(p.out, begin,
          p.combine(gather<A>(p.table, firsts), b, of_rows.template operator()<B>(p.scalar)),
          end - begin);
  }
}

}  // namespace

void run(Device& device, const EqTables& p) {
  with_field(p.point.field, [&]<class E>(E) {
    for (int t = 0; t < p.count; ++t) {
      parallel_for(
          device, p.rows * p.tables[t].out.length, p.tables[t].variables,
          [p, t](i64 begin, i64 end) { fill_eq_table<Packed<E>>(p, p.tables[t], begin, end); });
    }
  });
}

void run(Device& device, const OuterProduct& p) {
  with_field(p.field, [&]<class E>(E) {
    using P = Packed<E>;
    parallel_rows(
        device, p.rows * p.high.length, p.low.length, E::kWords, [p](i64 line, i64 begin, i64 end) {
          const P factor = p.high.get<P>(line);
          const i64 row = line / p.high.length, first = line % p.high.length * p.low.length;
          end = lesser(end, p.out.length - first);
          for (i64 i = begin; i < end; i += kLanes) {
            const P low = load<P>(p.low, row * p.low.length + i, end - i);
            store(p.out, row * p.out.length + first + i, low * factor, end - i);
          }
        });
  });
}

void run(Device& device, const EqPolynomial& p) {
  with_field(p.field, [&]<class E>(E) {
    parallel_for(device, p.rows, 16 * p.a.length, [p](i64 begin, i64 end) {
      for (i64 row = begin; row < end; ++row) p.compute<E>(row);
    });
  });
}

void run(Device& device, const StepTable& p) {
  parallel_rows(device, p.rows, p.out.length, p.planes, [p](i64 row, i64 begin, i64 end) {
    const i64 step = std::clamp(p.zeros(row), begin, end);
    for (int w = 0; w < p.planes; ++w) {
      u32* words = p.out.plane[w] + row * p.out.length;
      std::fill(words + begin, words + step, 0);
      std::fill(words + step, words + end, u32(p.one[w]));
    }
  });
}

void run(Device& device, const Bind& p) {
  with_fields(p.table.field, p.scalar.field, [&]<class A, class B>(A, B) {
    if (p.out.length < kLanes / 2 && !p.low.length) {
      return parallel_for(
          device, p.rows * p.out.length, 2 * A::kWords + B::kWords,
          [p](i64 begin, i64 end) { bind_across_rows<Packed<A>, Packed<B>>(p, begin, end); });
    }
    parallel_rows(
        device, p.rows, p.out.length, 2 * A::kWords + B::kWords,
        [p](i64 row, i64 begin, i64 end) { bind_row<Packed<A>, Packed<B>>(p, row, begin, end); });
  });
}

}  // namespace jf
