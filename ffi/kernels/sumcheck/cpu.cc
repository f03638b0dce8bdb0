#include "field/packed.h"
#include "kernels/programs/interpreter.h"
#include "kernels/sumcheck/work.h"
#include "runtime/parallel.h"

namespace jf {
namespace {

// A column of the tables after some bindings.
struct BoundColumns {
  const Planes* given;  // null between the first binding and the last
  Planes bound;
  i64 length;

  JF_INLINE BoundColumns(const Sumcheck& p, i64 row, int bindings)
      : given(bindings == 0             ? p.columns.of_row(row)
              : bindings == p.variables ? p.evaluations.of_row(row)
                                        : nullptr),
        bound(p.bound),
        length(bindings == 0 ? p.columns.length : i64(1) << (p.variables - bindings)) {
    if (given) return;
    for (u32*& plane : bound.plane) plane += p.bound_start(row, bindings);
  }

  struct Column {
    Planes planes;
    i64 start;
  };
  JF_INLINE Column operator[](i64 index) const {
    return given ? Column{given[index], 0} : Column{bound, index * length};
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

// The columns at a + t * (b - a), for a block of pairs. It adds up the program's values.
template <class P>
class PointsOfPairs final : public BlockIo {
 public:
  PointsOfPairs(const Sumcheck& p, i64 row, int round) : columns_(p, row, round) {}

  i64 first_pair;
  int t;
  P values[kVectors];

  void load(u32 column, int words, u32 coming, BlockPlane* to) override {
    const auto [planes, start] = columns_[coming];
    for (int i = 0; i < 2 * kBlockRows; i += 16)
      __builtin_prefetch(planes.plane[0] + start + 2 * first_pair + i);
    words == P::kWords ? load<P>(column, to) : load<typename P::Base>(column, to);
  }

  void store(u32, int words, int, const BlockPlane* from) override {
    for (int v = 0; v < kVectors; ++v) {
      values[v] =
          P::from_words([&](int w) { return w < words ? from[w].vectors[v] : simd::Word(0u); });
    }
  }

 private:
  template <class T>
  void load(u32 column, BlockPlane* to) const {
    const auto factor = P::Base::integer(t);
    JF_NO_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const auto [a, b] = load_pairs<T>(columns_, column, first_pair + v * kLanes);
      set_vector(to, v, t == 0 ? a : t == 1 ? b : t == 2 ? b + (b - a) : a + (b - a) * factor);
    }
  }

  BoundColumns columns_;
};

template <class P>
void sum_part(const Sumcheck& p, FieldId field, const u32* code, int round, i64 row, i64 part,
              i64 parts) {
  PointsOfPairs<P> io(p, row, round);
  P sums[kMaxPoints], weights[kVectors];
  for (int t = 0; t < p.points; ++t) sums[t] = P::zero();
  const i64 pairs = (i64(1) << p.pair_bits(round)) / parts;
  const int vectors = lesser(ceil_div(pairs, kLanes), kVectors);
  for (i64 first = part * pairs; first < (part + 1) * pairs; first += kBlockRows) {
    JF_NO_UNROLL
    for (int v = 0; v < vectors && p.has_eq(); ++v) {
      weights[v] = load<P>(p.weights, p.place_weights(row, round) + first % kChunk + v * kLanes) *
                   p.weights.get<P>(p.chunk_weights(row, round) + first / kChunk);
    }
    for (io.first_pair = first, io.t = 0; io.t < p.points; ++io.t) {
      interpret(field, code, p.scalars, row, io);
      JF_NO_UNROLL
      for (int v = 0; v < vectors; ++v)
        sums[io.t] = sums[io.t] + (p.has_eq() ? io.values[v] * weights[v] : io.values[v]);
    }
  }
  const auto in_use = mask_below(simd::Word::iota(), simd::Word(u32(lesser(pairs, kLanes))));
  for (int t = 0; t < p.points; ++t) {
    p.partials.set(row * p.partials.length + t * parts + part,
                   sum_of_lanes(select(in_use, sums[t], P::zero())));
  }
}

template <class E>
void finish_round(const Sumcheck& p, i64 set, int round, i64 row, i64 parts) {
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
      p.draw_challenge(challenger, polynomial, challenge);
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

template <class E>
class CpuRounds : public Rounds {
 public:
  CpuRounds(Device& device, const Program& program, const Sumcheck& given, i64 set)
      : device_(device), program_(program), p_(std::make_shared<Sumcheck>(given)), set_(set) {
    p_->partials = device.allocate_rows(program.field, p_->rows, p_->points * parts_of(0));
    allocate_bound(device, program.field, *p_, 1);
    parallel_rows(device, p_->rows, p_->has_eq() * (p_->weights.length - p_->rounds), 256,
                  [p = p_](i64 row, i64 begin, i64 end) {
                    for (i64 entry = begin; entry < end; ++entry) p->make_weight<E>(row, entry);
                  });
  }

  int send(int round) override {
    const u32* code = program_.code + (round == 0 ? 0 : program_.layout[0]);
    const FieldId field = program_.field;
    const i64 parts = parts_of(round), pairs = i64(1) << p_->pair_bits(round);
    parallel_rows(device_, p_->rows, parts, pairs / parts * program_.layout[0] * p_->points,
                  [=, p = p_](i64 row, i64 begin, i64 end) {
                    for (i64 part = begin; part < end; ++part)
                      sum_part<Packed<E>>(*p, field, code, round, row, part, parts);
                  });
    parallel_for(device_, p_->rows, 1024, [=, p = p_, set = set_](i64 begin, i64 end) {
      for (i64 row = begin; row < end; ++row) finish_round<E>(*p, set, round, row, parts);
    });
    if (!p_->proves) return round + 1;
    // In the second binding, the late columns overwrite the inputs of the early ones.
    const int early = round == 1 ? p_->early_columns() : p_->columns.count;
    bind(round, 0, early);
    bind(round, early, p_->columns.count - early);
    return round + 1;
  }

 private:
  void bind(int round, int first, int count) {
    parallel_rows(device_, p_->rows * count, i64(1) << p_->pair_bits(round), 12,
                  [=, p = p_](i64 line, i64 begin, i64 end) {
                    bind_column<Packed<E>>(*p, round, line / count, first + line % count, begin,
                                           end);
                  });
  }

  i64 parts_of(int round) const {
    constexpr int kMostBits = 8;
    const int bits = p_->pair_bits(round);
    const int work_bits = bits + ceil_log2(program_.layout[0] / 4 * p_->points);
    return i64(1) << greater(
               lesser(lesser(work_bits - 14, bits - ceil_log2(kBlockRows)), kMostBits), 0);
  }

  Device& device_;
  const Program& program_;
  std::shared_ptr<Sumcheck> p_;  // too large to copy into every stage
  i64 set_;
};

}  // namespace

std::unique_ptr<Rounds> start_rounds(Device& device, const Program& program, const Sumcheck& p,
                                     i64 set) {
  bool is_known = !p.proves;
  with_set(set, [&](auto) { is_known = true; });
  require(is_known, "only a generated kernel can have a parameter set that is not built in");
  std::unique_ptr<Rounds> rounds;
  with_extension(program.field, [&]<class E>(E) {
    rounds = std::make_unique<CpuRounds<E>>(device, program, p, set);
  });
  return rounds;
}

}  // namespace jf
