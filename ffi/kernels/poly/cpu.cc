// The NTT runs in place in the output, in the order of the positions.
#include <algorithm>
#include <optional>

#include "field/packed.h"
#include "kernels/poly/work.h"
#include "runtime/parallel.h"

namespace jf {
namespace {

using simd::Word;

constexpr int kLaneBits = ceil_log2(kLanes), kRadixBits = 4;
constexpr int kBlockBits = 16;  // the last steps run block by block, in the L2 cache

// Where a step reads: the transform's input, or else what the step before it wrote.
struct Source {
  Rows rows;
  int bits;

  i64 index(const Ntt& p, i64 place) const {
    return (rows.map(place >> p.bits) << bits) + (place & ((i64(1) << bits) - 1));
  }
};

// kLanes small transforms side by side. The one in lane l starts at place + l * spacing. Their
// generated twiddles are left in `known`, unless it has them already.
template <int Bits, class P>
JF_INLINE void compute_lanes(const Ntt& p, const NttStep& step, P (&x)[1 << Bits], i64 place,
                             i64 spacing, int count, std::optional<Ntt::Twiddles<P>>& known) {
  using F = typename P::template On<u32>;
  const auto position = [&](i64 at) { return u32(at & ((i64(1) << p.bits) - 1)); };
  const auto place_of = [&](int lane) { return place + lesser(lane, count - 1) * spacing; };
  i64 scale_starts[kLanes];
  const bool scale_is_shared = spacing == 1 && count == kLanes && Bits > 0;
  const auto scale_start = [&](i64 at) {
    return p.input_scales_start(step, at >> p.bits, position(at));
  };
  if (step.scales_inputs && scale_is_shared) {
    scale_starts[0] = scale_start(place);
  } else if (step.scales_inputs) {
    for (int lane = 0; lane < kLanes; ++lane) scale_starts[lane] = scale_start(place_of(lane));
  }
  const auto scale = [&](int digit) {
    return scale_is_shared ? p.input_scales.get<P>(scale_starts[0] + digit)
                           : gather<P>(p.input_scales, scale_starts, digit);
  };
  const auto tabled = [&](int entry) {
    return load<P>(step.table, entry + step.table_start(place));
  };
  const auto generated = [&] {
    if (known) return *known;
    Ntt::Twiddles<F> of_lane[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) {
      of_lane[lane] = p.twiddles<F>(step, place_of(lane) >> p.bits, position(place_of(lane)));
    }
    known = {pack<P>([&](int lane) { return of_lane[lane].first; }),
             pack<P>([&](int lane) { return of_lane[lane].ratio; })};
    return *known;
  };
  compute_step<Bits, ReducedButterflies<P>>(step, x, scale, tabled, generated);
}

// Transforms number [begin, end) of a step. In all steps but the last, the lanes run along the bits
// below the digit. The last has a transform in each lane of a transposed square.
// The arguments are copies, which no store can be suspected of changing.
template <int Bits, class P>
void run_step(const Ntt p, const NttStep step, const Source source, i64 begin, i64 end) {
  constexpr int kRadix = 1 << Bits, kMostKnown = 64;
  // Short rows with one shift meet the same twiddles every `period` vectors.
  const i64 period = ceil_div(i64(1) << (p.bits - Bits), kLanes);
  const bool repeats = period <= kMostKnown && (!p.shift.length || p.shifts == 1);
  std::optional<Ntt::Twiddles<P>> known[kMostKnown];
  for (i64 number = begin; number < end; number += kLanes) {
    const i64 below = number & ((i64(1) << step.low_bits) - 1),
              place = ((number - below) << Bits) + below;
    const int count = lesser(end - number, kLanes);
    const bool last = kRadix <= kLanes && step.low_bits == 0;
    P x[kRadix];
    if (!last) {
      const i64 from = source.index(p, place);
      JF_UNROLL
      for (int j = 0; j < kRadix; ++j)
        x[j] = load<P>(source.rows, from + (i64(step.sources[j]) << step.low_bits));
    } else if constexpr (kRadix <= kLanes) {
      Word squares[P::kWords][kLanes];
      const bool in_order = count == kLanes && source.rows.map.identity && source.bits == p.bits;
      i64 starts[kLanes];
      for (int lane = 0; lane < kLanes && !in_order; ++lane)
        starts[lane] = source.index(p, place + lesser(lane, count - 1) * kRadix);
      JF_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        const i64 from = in_order ? place + lane * kRadix : starts[lane];
        for (int w = 0; w < P::kWords; ++w)
          squares[w][lane] = Word::load(source.rows.plane[w] + from, kRadix);
      }
      for (auto& square : squares) simd::transpose_square<1>(square);
      JF_UNROLL
      for (int j = 0; j < kRadix; ++j)
        x[j] = P::from_words([&](int w) { return squares[w][step.sources[j]]; });
    }
    auto& twiddles = known[repeats ? number / kLanes & (period - 1) : 0];
    if (!repeats) twiddles.reset();
    compute_lanes<Bits>(p, step, x, place, last ? kRadix : 1, count, twiddles);
    if (!last) {
      JF_UNROLL
      for (int i = 0; i < kRadix; ++i) store(p.out, place + (i64(i) << step.low_bits), x[i]);
    } else if constexpr (kRadix <= kLanes) {
      for (int w = 0; w < P::kWords; ++w) {
        Word square[kLanes];
        JF_UNROLL
        for (int i = 0; i < kLanes; ++i) square[i] = x[i % kRadix].word(w);
        simd::transpose_square<1>(square);
        u32* out = p.out.plane[w] + place;
        JF_UNROLL
        for (int lane = 0; lane < kLanes; ++lane)
          square[lane].store(out + lane * kRadix, lane < count ? kRadix : 0);
      }
    }
  }
}

using StepFunction = void(Ntt, NttStep, Source, i64, i64);

StepFunction* function_for(FieldId field, int radix_bits) {
  StepFunction* function = nullptr;
  with_prime(field, [&]<class Prime>(Prime) {
    for_each_index<kRadixBits + 1>([&]<int Bits>(Index<Bits>) {
      if (Bits == radix_bits) function = run_step<Bits, Element<Prime, 1, Word>>;
    });
  });
  return function;
}

// Queues `steps` as one stage, in which a task takes blocks of places through all of them.
void queue_steps(Device& device, const Ntt& p, std::vector<NttStep> steps, bool first) {
  std::vector<StepFunction*> functions;
  for (const NttStep& step : steps) functions.push_back(function_for(p.in.field, step.radix_bits));
  const int words = p.in.field.base().words;
  parallel_rows(device, p.in.field.degree, ceil_div(p.rows << p.bits, 1 << kBlockBits),
                1 << kBlockBits, [=](i64 coefficient, i64 block, i64) {
                  Ntt own = p;
                  static_cast<Planes&>(own.in) = Ntt::coefficient(p.in, coefficient, words);
                  own.out = Ntt::coefficient(p.out, coefficient, words);
                  const i64 begin = block << kBlockBits,
                            end = lesser(begin + (1 << kBlockBits), p.rows << p.bits);
                  for (size_t s = 0; s < steps.size(); ++s) {
                    const Source source =
                        first && s == 0 ? Source{own.in, p.input_bits} : Source{{own.out}, p.bits};
                    functions[s](own, steps[s], source, begin >> steps[s].radix_bits,
                                 end >> steps[s].radix_bits);
                  }
                });
}

// An index is (high, middle, low), with kLaneBits in high and low. The square of one middle is
// transposed into that of its reverse, and the two are read before either is written.
void reverse_squares(const u32* in, u32* out, int bits, i64 begin, i64 end) {
  const i64 pitch = i64(1) << (bits - kLaneBits);
  for (i64 middle = begin; middle < end; ++middle) {
    const i64 middles[2] = {middle, reverse_bits(middle, bits - 2 * kLaneBits)};
    if (middles[1] < middle) continue;
    Word squares[2][kLanes];
    for (int k = 0; k < 2; ++k) {
      JF_UNROLL
      for (int i = 0; i < kLanes; ++i)
        squares[k][i] = Word::load(in + reverse_bits(i, kLaneBits) * pitch + middles[k] * kLanes);
      simd::transpose_square<1>(squares[k]);
    }
    for (int k = 0; k < 2; ++k) {
      JF_UNROLL
      for (int i = 0; i < kLanes; ++i)
        squares[k][i].store(out + reverse_bits(i, kLaneBits) * pitch + middles[1 - k] * kLanes);
    }
  }
}

// An index is (vector, lane). Each part is reversed by itself, and a transpose swaps the two.
template <int Bits>
void reverse_short_rows(const u32* in, u32* out, i64 begin, i64 end) {
  constexpr int kLowBits = lesser(Bits, kLaneBits), kVectors = 1 << (Bits - kLowBits);
  constexpr auto reversed_lane = [](int i) {
    return (i >> kLowBits << kLowBits) + reverse_bits(i % (1 << kLowBits), kLowBits);
  };
  for (i64 start = begin; start < end; start += kVectors * kLanes) {
    Word row[kVectors];
    JF_UNROLL
    for (int j = 0; j < kVectors; ++j) {
      const Word x =
          Word::load(in + start + reverse_bits(j, Bits - kLowBits) * kLanes, end - start);
      row[j] = simd::shuffle<reversed_lane>(x.v, x.v);
    }
    simd::transpose_square<1>(row);
    JF_UNROLL
    for (int j = 0; j < kVectors; ++j) row[j].store(out + start + j * kLanes, end - start);
  }
}

}  // namespace

// The input may be the output.
void run(Device& device, const BitReverse& p) {
  for (int w = 0; w < p.planes; ++w) {
    const u32* in = p.in.plane[w];
    u32* out = p.out.plane[w];
    const int bits = p.bits;
    if (bits >= 2 * kLaneBits) {
      parallel_rows(device, p.rows, i64(1) << (bits - 2 * kLaneBits), kLanes * kLanes,
                    [=](i64 row, i64 begin, i64 end) {
                      const u32* from = in + (row << bits);
                      u32* to = out + (row << bits);
                      // A whole row fits the L2 cache, and gets there quickest in its own order.
                      if (from != to && (end - begin) * kLanes * kLanes == i64(1) << bits)
                        from = std::copy_n(from, 1 << bits, to) - (1 << bits);
                      reverse_squares(from, to, bits, begin, end);
                    });
      continue;
    }
    for_each_index<2 * kLaneBits>([&]<int Bits>(Index<Bits>) {
      if (Bits != bits) return;
      parallel_for(device, p.rows, 1 << Bits, [=](i64 begin, i64 end) {
        reverse_short_rows<Bits>(in, out, begin << Bits, end << Bits);
      });
    });
  }
}

void run(Device& device, const PowerTables& p) {
  with_prime(p.field, [&]<class Prime>(Prime) {
    using F = Element<Prime, 1>;
    for (int t = 0; t < p.count; ++t) {
      const PowerTable table = p.tables[t];
      parallel_rows(device, table.copies * table.lines, 1 << table.length_bits, 4,
                    [=, shifts = p.shifts](i64 line, i64 begin, i64 end) {
                      const F ratio =
                          table.ratio<F>(shifts, line / table.lines, line % table.lines);
                      F entry = power(ratio, begin);
                      for (i64 i = begin; i < end; ++i, entry = entry * ratio)
                        table.out.set(table.index(line, i), entry);
                    });
    }
  });
}

void run(Device& device, Ntt p) {
  const int words = p.in.field.words;
  if (p.input_reversed) {
    const bool in_place = p.bits == p.input_bits && p.in.map.identity;
    const i64 rows = p.in.map(p.rows - 1) + 1;
    const Planes natural = in_place ? p.out : device.allocate_rows(p.in.field, rows, p.in.length);
    run(device, BitReverse{p.in, natural, words, rows, p.input_bits});
    static_cast<Planes&>(p.in) = natural;
  }
  std::vector<int> radix_bits;
  if (p.input_bits > kLaneBits) split_evenly(radix_bits, p.input_bits - kLaneBits, kRadixBits);
  radix_bits.push_back(lesser(p.input_bits, kLaneBits));
  const std::vector<NttStep> steps = plan_steps(device, p, radix_bits, kBlockBits);
  auto step = steps.begin();
  for (; step->low_bits + step->radix_bits > kBlockBits; ++step)
    queue_steps(device, p, {*step}, step == steps.begin());
  queue_steps(device, p, {step, steps.end()}, step == steps.begin());
  if (!p.output_reversed) run(device, BitReverse{p.out, p.out, words, p.rows, p.bits});
}

}  // namespace jf
