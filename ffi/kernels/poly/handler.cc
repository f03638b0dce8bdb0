#include "kernels/poly/work.h"
#include "runtime/call.h"

namespace jf {
namespace {

int exact_log2(i64 length) {
  const int bits = ceil_log2(length);
  require(length == i64(1) << bits && bits <= 32, "a length must be a power of two, up to 2^32");
  return bits;
}

template <class F>
std::vector<NttStep> plan(Device& device, Ntt& p, const std::vector<int>& radix_bits,
                          int most_tabled_bits) {
  const F root = F::integer(p.root);
  const auto integer = [](const F& x) { return u64(F::Prime::canonical(x.c[0])); };
  const auto root_of_order = [&](int bits) { return power(root, u64(1) << (p.bits - bits)); };
  PowerTables tables{p.in.field.base(), p.shift};
  const auto add = [&](const F& base, u64 shift_exponent, i64 first_line, i64 lines,
                       int length_bits, bool grouped = false) {
    require(tables.count < PowerTables::kMaxTables, "too many tables");
    PowerTable& table = tables.tables[tables.count++];
    table = {{},
             integer(base),
             shift_exponent,
             first_line,
             lines,
             length_bits,
             shift_exponent ? p.shifts : 1,
             grouped};
    return table.out = device.allocate_rows(tables.field, table.copies,
                                            greater(table.size(), grouped * lines * kTwiddleGroup));
  };
  const int low = p.bits / 2, high = p.bits - low;
  p.root_powers = {add(root, 0, 1, 1, low), add(power(root, 1 << low), 0, 1, 1, high), low, high};
  if (p.shift.length)
    p.shift_powers = {add(root, 1, 0, 1, low), add(root, 1 << low, 0, 1, high), low, high};

  std::vector<NttStep> steps;
  int top = p.input_bits;
  for (const int bits : radix_bits) {
    NttStep step{top - bits, bits};
    const bool first = steps.empty(), last = step.low_bits == 0;
    step.scales_inputs = first && !p.inverse && (p.shift.length || p.bits > p.input_bits);
    if (step.scales_inputs) {
      const u64 stride = u64(1) << step.low_bits;
      p.input_scales =
          add(power(root, stride), p.shift.length * stride, 0, i64(1) << (p.bits - top), bits);
    }
    if (p.inverse ? first || (last && p.shift.length) : step.scales_inputs && !last) {
      step.twiddles = NttStep::kGenerated;
    } else if (!last) {
      constexpr int kLeastUses = 16;  // of each entry, for a table to repay its making
      const bool tabled = top <= most_tabled_bits && (p.rows << (p.bits - top)) >= kLeastUses;
      step.twiddles = tabled ? NttStep::kTabled : NttStep::kGenerated;
      if (tabled) step.table = add(root_of_order(top), 0, 0, 1 << bits, step.low_bits, true);
    }
    const F own = root_of_order(bits), fixed = power(F::integer(F::Prime::kRoot32), 32 >> bits);
    int multiple = 1;
    for (F x = own; !mask_equal(x, fixed); x = x * own)
      require(++multiple < 32, "the root has the wrong order");
    for (int j = 0; j < 1 << bits; ++j) step.sources[j] = j * multiple % (1 << bits);
    steps.push_back(step);
    top -= bits;
  }
  run(device, tables);
  return steps;
}

}  // namespace

std::vector<NttStep> plan_steps(Device& device, Ntt& p, const std::vector<int>& radix_bits,
                                int most_tabled_bits) {
  std::vector<NttStep> steps;
  with_prime(p.in.field, [&]<class Prime>(Prime) {
    steps = plan<Element<Prime, 1>>(device, p, radix_bits, most_tabled_bits);
  });
  return steps;
}

void split_evenly(std::vector<int>& sizes, int bits, int most) {
  for (int parts = greater(ceil_div(bits, most), 1); parts > 0; --parts) {
    bits -= sizes.emplace_back(ceil_div(bits, parts));
  }
}

// [n] and optionally a shift [] -> [n * 2^k]
JF_HANDLER(ntt) {
  const Array &in = call.operand(0, 1), &out = call.result(0, 1);
  Ntt p{.in = {in.rows, in.field},
        .out = out.rows,
        .rows = call.rows(),
        .input_bits = exact_log2(in.core[0]),
        .bits = exact_log2(out.core[0]),
        .root = u64(call.attribute("root")),
        .inverse = call.attribute("inverse") != 0,
        .input_reversed = call.attribute("input_reversed") != 0,
        .output_reversed = call.attribute("output_reversed") != 0};
  require(out.field == in.field && (p.inverse ? p.bits == p.input_bits : p.bits >= p.input_bits),
          "wrong result");
  if (call.num_operands() > 1) {
    require(call.operand(1, 0).field == in.field.base(), "the shift must be in the prime field");
    p.shift = call.operand(1, 0).rows, p.shifts = call.operand(1, 0).own_rows;
  }
  with_prime(in.field, [&]<class Prime>(Prime) {
    p.scale = Prime::encode(Prime::kModulus - ((Prime::kModulus - 1) >> p.bits));
  });
  run(device, p);
}

// [n] -> [n]
JF_HANDLER(bit_reverse) {
  const Array &in = call.operand(0, 1), &out = call.result(0, 1);
  require(out.field == in.field && out.core[0] == in.core[0] && in.rows.map.identity &&
              in.item_bytes == 4 && out.item_bytes == 4 && in.field.words <= kMaxPlanes,
          "the result must be like the operand, in 32-bit words");
  run(device, BitReverse{in.rows, out.rows, in.field.words, call.rows(), exact_log2(in.core[0])});
}

}  // namespace jf
