#include "handlers/sumcheck.h"

#include <memory>

#include "cpu/packed.h"
#include "cpu/parallel.h"

namespace jf {
namespace {

template <class P>
class Slots {
 public:
  Slots(const Bytecode& code, const Parameter* parameters)
      : slots_(std::make_unique_for_overwrite<P[]>(code.slots)), parameters_(parameters) {}

  static constexpr int kLookAhead = 1;
  JF_INLINE void look_ahead(const Instruction*, int) const {}

  JF_INLINE P fetch(u32 operand) const {
    return operand % 2 ? parameters_[operand / 2].as<P>() : slots_[operand / 2];
  }
  JF_INLINE void store(u32 slot, const P& x) { slots_[slot] = x; }

 private:
  std::unique_ptr<P[]> slots_;
  const Parameter* parameters_;
};

template <class P>
struct EntryMachine : Slots<P> {
  static constexpr bool kElementwise = true;
  const Planes *columns, *outputs;
  i64 first, end;

  template <class T>
  JF_INLINE T column(u32 index) const {
    return jf::load<T>(columns[index], first, end - first);
  }
  template <class T>
  JF_INLINE void output(u32 index, const T& x) const {
    jf::store(outputs[index], first, x, end - first);
  }
};

// The entries (a, b) of kLanes pairs.
template <class T>
JF_INLINE Pair<T> load_pairs(const BoundColumns& columns, i64 index, i64 first_pair) {
  const auto [planes, start] = columns[index];
  const i64 first = 2 * first_pair, left = columns.length - first;
  const T u = load<T>(planes, start + first, left),
          v = load<T>(planes, start + first + kLanes, left - kLanes);
  return {every_other<0>(u, v), every_other<1>(u, v)};
}

template <class P>
struct LineMachine : Slots<P> {
  static constexpr bool kElementwise = false;
  BoundColumns columns;
  i64 first_pair;
  int t;
  typename P::Base t_in_field;

  template <class T>
  JF_INLINE T column(u32 index) const {
    const auto [a, b] = load_pairs<T>(columns, index, first_pair);
    return on_line(a, b, t, t_in_field);
  }
};

template <class P>
void sum_part(const Sumcheck& p, const Bytecode& code, int round, i64 row, i64 part, i64 parts) {
  LineMachine<P> machine{Slots<P>(code, p.parameters.of_row(row)), BoundColumns(p, row, round)};
  P sums[kMaxPoints];
  typename P::Base points[kMaxPoints];
  for (int t = 0; t < p.points; ++t) sums[t] = P::zero(), points[t] = P::Base::integer(t);
  const i64 pairs = (i64(1) << p.pair_bits(round)) / parts;
  const auto in_use = mask_below(simd::Word::iota(), simd::Word(u32(lesser(pairs, kLanes))));
  for (i64 first = part * pairs; first < (part + 1) * pairs; first += kLanes) {
    P weight = P::one();
    if (p.has_eq()) {
      weight = load<P>(p.weights, p.place_weights(row, round) + first % kChunk) *
               p.weights.get<P>(p.chunk_weights(row, round) + first / kChunk);
    }
    machine.first_pair = first;
    for (int t = 0; t < p.points; ++t) {
      machine.t = t, machine.t_in_field = points[t];
      P value = P::zero();
      for (int s = 0; s < code.segments; ++s) value = value + interpret<P>(code, s, machine);
      sums[t] = sums[t] + (p.has_eq() ? value * weight : value);
    }
  }
  for (int t = 0; t < p.points; ++t) {
    p.partials.set(row * p.partials.length + t * parts + part,
                   sum_of_lanes(select(in_use, sums[t], P::zero())));
  }
}

template <class E>
void finish_round(const Sumcheck& p, int set, int round, i64 row, i64 parts) {
  E sums[kMaxPoints], polynomial[kMaxPoints + 1], challenge;
  typename E::Base matrix[kMaxPoints * kMaxPoints];
  for (int i = 0; i < p.points * p.points; ++i)
    matrix[i] = p.interpolation.get<typename E::Base>(i);
  const E z =
      p.has_eq() ? p.eq_point.get<E>(p.eq_point.start(row) + p.pair_bits(round)) : E::zero();
  const E scale = p.has_eq() && round > 0 ? p.eq_scale.get<E>(row) : E::one();
  for (int t = 0; t < p.points; ++t) {
    sums[t] = E::zero();
    for (i64 part = 0; part < parts; ++part)
      sums[t] = sums[t] + p.partials.get<E>(row * p.partials.length + t * parts + part);
  }
  for (int k = 0; k < p.coefficients(); ++k) {
    polynomial[k] = p.coefficient(k, sums, matrix, z, scale);
    p.polynomials.set(row * p.polynomials.length + round * p.coefficients() + k, polynomial[k]);
  }
  with_set(set, [&]<class Set>(Set) {
    if constexpr (std::is_same_v<typename Set::Prime, typename E::Prime>) {
      Challenger<Set> challenger;
      challenger.load(round == 0 ? p.before : p.after, row);
      p.converse(challenger, polynomial, challenge);
      challenger.store(p.after, row);
      p.record_challenge(row, round, challenge, z, scale);
    }
  });
}

template <class P>
void bind_column(const Sumcheck& p, int round, i64 row, i64 index, i64 begin, i64 end) {
  const BoundColumns from(p, row, round);
  const auto [to, start] = BoundColumns(p, row, round + 1)[index];
  const P challenge = p.challenge<P>(row, round);
  const auto bind = [&]<class T>() {
    for (i64 first = begin; first < end; first += kLanes) {
      const auto [a, b] = load_pairs<T>(from, index, first);
      store(to, start + first, a + (b - a) * challenge, end - first);
    }
  };
  from[index].planes.plane[P::kWords - 1] ? bind.template operator()<P>()
                                          : bind.template operator()<typename P::Base>();
}

}  // namespace

void run(Device& device, const ListColumns& p) {
  parallel_for(device, p.rows, 64 * p.tables.size(), [p](i64 begin, i64 end) {
    for (i64 row = begin; row < end; ++row) {
      for (const ListColumns::Table& table : p.tables) {
        for (int c = 0; c < table.columns; ++c) table.list(row, c);
      }
    }
  });
}

void run(Device& device, const Program& program, const Fuse& p) {
  with_extension(program, [&]<class E>(E) {
    const Bytecode code = program.as_given;
    parallel_rows(
        device, p.rows, p.columns.length, lesser(4 * code.instructions, kWordsPerTask / kLanes),
        [=](i64 row, i64 begin, i64 end) {
          EntryMachine<Packed<E>> machine{Slots<Packed<E>>(code, p.parameters.of_row(row)),
                                          p.columns.of_row(row), p.outputs.of_row(row), begin, end};
          for (; machine.first < end; machine.first += kLanes)
            interpret<Packed<E>>(code, 0, machine);
        });
  });
}

void run(Device& device, const Program& program, Sumcheck p, int set) {
  const auto parts_of = [&](int round) {
    constexpr int kMostBits = 8;
    const int work_bits = p.pair_bits(round) + ceil_log2(i64(program.as_given.segments) *
                                                         program.as_given.instructions * p.points);
    return i64(1) << greater(
               lesser(lesser(work_bits - 14, p.pair_bits(round) - ceil_log2(kLanes)), kMostBits),
               0);
  };
  p.partials = device.allocate_rows(program.field, p.rows, p.points * parts_of(0));
  allocate_bound(device, program.field, p, 1);
  const auto shared = std::make_shared<const Sumcheck>(p);  // too large to copy into every stage
  with_extension(program, [&]<class E>(E) {
    parallel_rows(device, p.rows, p.weights.length, 256, [=](i64 row, i64 begin, i64 end) {
      for (i64 entry = begin; entry < end; ++entry) shared->make_weight<E>(row, entry);
    });
    for (int round = 0; round < p.rounds; ++round) {
      const Bytecode code = round == 0 ? program.as_given : program.all_wide;
      const i64 parts = parts_of(round), pairs = i64(1) << p.pair_bits(round);
      parallel_rows(device, p.rows, parts,
                    4 * pairs / parts * code.segments * code.instructions * p.points,
                    [=](i64 row, i64 begin, i64 end) {
                      for (i64 part = begin; part < end; ++part)
                        sum_part<Packed<E>>(*shared, code, round, row, part, parts);
                    });
      parallel_for(device, p.rows, 1024, [=](i64 begin, i64 end) {
        for (i64 row = begin; row < end; ++row) finish_round<E>(*shared, set, round, row, parts);
      });
      for_each_binding_group(p, round, [&](int first, int count) {
        parallel_rows(device, p.rows * count, pairs, 12, [=](i64 line, i64 begin, i64 end) {
          bind_column<Packed<E>>(*shared, round, line / count, first + line % count, begin, end);
        });
      });
    }
  });
}

}  // namespace jf
