// The parts of a sumcheck that every back end shares. A round sums the program over all pairs of
// neighbouring entries (a, b), at a + t * (b - a) for t = 0, 1, ..., degree.
#pragma once

#include "field/accumulator.h"
#include "kernels/challenger/sponge.h"
#include "kernels/programs/program.h"

namespace jf {

constexpr int kMaxPoints = 17, kMaxVariables = 32;

// The weight eq(eq_point, pair) is a factor for the pair's chunk, times one for its place there.
constexpr int kChunkBits = 8, kChunk = 1 << kChunkBits;

struct Sumcheck {
  Columns columns;
  Scalars scalars;
  i64 rows;
  int variables, points;
  int rounds;  // all of them, or 1 for a round polynomial without a transcript
  bool proves;
  Rows interpolation;  // [coefficient, point]: the inverse of the points' Vandermonde matrix
  Rows eq_point;       // of length 0 if there is none
  ChallengerRows before, after;

  // Results and scratch, in the extension, with one row for each row of the batch.
  Columns evaluations;
  Rows polynomials, point;
  Rows weights;
  Rows eq_scale;  // eq of the variables that are bound
  Rows partials;  // [point, part] of a round's sums
  Rows bound;     // the columns between the first binding and the last

  JF_INLINE bool has_eq() const { return eq_point.length > 0; }
  JF_INLINE int coefficients() const { return points + has_eq(); }
  JF_INLINE int pair_bits(int round) const { return variables - 1 - round; }
  JF_INLINE int chunk_bits(int round) const { return greater(pair_bits(round) - kChunkBits, 0); }

  // Where the columns lie in `bound`. Even and odd bindings take turns at two places. The first is
  // the largest, and starts where the second's early columns end: see CpuRounds.
  JF_INLINE int early_columns() const { return (columns.count + 1) / 2; }
  JF_INLINE i64 bound_start(i64 row, int bindings) const {
    const i64 before = bindings == 1 ? early_columns() : bindings % 2 * columns.count;
    return row * bound.length + ceil_div(before << variables >> 2, 2) * 2;  // pairs stay aligned
  }

  template <class E>
  JF_INLINE E challenge(i64 row, int round) const {
    return point.get<E>(row * variables + variables - 1 - round);
  }

  // A row of weights has each round's table of places, and then the table of k-bit chunks at 2^k.
  // Last is a spare element for each round.
  JF_INLINE i64 place_weights(i64 row, int round) const {
    return row * weights.length + round * kChunk;
  }
  JF_INLINE i64 chunk_weights(i64 row, int round) const {
    return place_weights(row, rounds) + (i64(1) << chunk_bits(round));
  }

  template <class E>
  JF_INLINE E weight_of(i64 row, int round, i64 pair) const {
    return weights.get<E>(place_weights(row, round) + pair % kChunk) *
           weights.get<E>(chunk_weights(row, round) + pair / kChunk);
  }

  template <class E>
  JF_INLINE void make_weight(i64 row, i64 entry) const {
    const int round = lesser(entry >> kChunkBits, rounds);
    const i64 index = entry - round * kChunk;
    const int first = round < rounds ? chunk_bits(round) : 0;
    const int end = round < rounds ? pair_bits(round) : ceil_log2(index + 1) - 1;
    E weight = E::one();
    for (int k = first; k < end; ++k) {
      const E z = eq_point.get<E>(eq_point.start(row) + k);
      weight = weight * select(index >> (end - 1 - k) & 1 ? ~0u : 0, z, E::one() - z);
    }
    weights.set(row * weights.length + entry, weight);
  }

  // Coefficient k of the polynomial with these values at the points.
  template <class E>
  JF_INLINE E interpolated(int k, const E* values, const typename E::Base* matrix) const {
    Accumulator<E, typename E::Base> total;
    for (int t = 0; t < points && k >= 0 && k < points; ++t)
      total.add(values[t], matrix[k * points + t]);
    return total.value();
  }

  // Coefficient k of a round's polynomial, given its sums without the eq of the variables from the
  // round's own on. Those make the factor scale * ((1 - z) + (2z - 1) X).
  template <class E>
  JF_INLINE E coefficient(int k, const E* sums, const typename E::Base* matrix, const E& z,
                          const E& scale) const {
    const E own = interpolated(k, sums, matrix);
    if (!has_eq()) return own;
    const E below = interpolated(k - 1, sums, matrix);
    return (own - below + (below + below - own) * z) * scale;
  }

  // Observes the round's coefficients, and samples its challenge into `sample`.
  template <class E, class AnyChallenger>
  JF_KERNEL_INLINE void draw_challenge(AnyChallenger& challenger, const E* polynomial,
                                       E& sample) const {
    using F = typename E::Base;
    challenger.exchange(
        coefficients() * E::kDegree,
        [&](int i) { return F{polynomial[i / E::kDegree].c[i % E::kDegree]}; }, E::kDegree,
        [&](int i, const F& x) { sample.c[i] = x.c[0]; });
  }

  // Gives the scale of the next round.
  template <class E>
  JF_INLINE E record_challenge(i64 row, int round, const E& r, const E& z, const E& scale) const {
    point.set(row * variables + pair_bits(round), r);
    if (!has_eq()) return scale;
    const E both = z * r, next = (both + both + E::one() - z - r) * scale;
    eq_scale.set(row, next);
    return next;
  }
};

}  // namespace jf
