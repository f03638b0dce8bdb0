#include "kernels/challenger/work.h"
#include "kernels/sumcheck/work.h"

namespace jf {
namespace {

// Operands: the interpolation matrix, and eq_point [variables or 0].
Sumcheck sumcheck_of(const Call& call, Device& device, const Program& program, int first_table,
                     bool proves) {
  const Array &interpolation = call.operand(kOwnOperands, 2),
              &eq_point = call.operand(kOwnOperands + 1, 1);
  const Array& polynomials = call.result(0, 2);
  const std::vector<Array> tables = tables_from(call, first_table);
  ListColumns list{.rows = call.rows()};
  Sumcheck p{list_columns(list, device, program, tables, tables[0].core[1]),
             scalars_of(call, program), call.rows()};
  if (proves) {
    const std::vector<Array> evaluations = results_from(call, 4, 2);
    for (const Array& x : evaluations) require(x.field == program.field, "wrong evaluation field");
    p.evaluations = list_columns(list, device, program, evaluations, 1);
    require(p.evaluations.count == p.columns.count, "there must be an evaluation for each column");
  }
  run(device, list);
  p.variables = greater(ceil_log2(p.columns.length), 1), p.points = interpolation.core[0];
  p.proves = proves, p.rounds = proves ? p.variables : 1;
  p.interpolation = interpolation.rows, p.eq_point = eq_point.rows,
  p.polynomials = polynomials.rows;
  require(p.points >= 1 && p.points <= kMaxPoints && interpolation.core[1] == p.points &&
              interpolation.own_rows == 1 && interpolation.field == program.field.base(),
          "wrong interpolation matrix");
  require(p.variables <= kMaxVariables, "the tables are too long");
  require(eq_point.field == program.field && (!p.has_eq() || eq_point.core[0] == p.variables),
          "wrong eq point");
  require(polynomials.field == program.field && polynomials.core[0] == p.rounds &&
              polynomials.core[1] == p.coefficients(),
          "wrong shape of the round polynomials");
  if (p.has_eq()) {
    p.weights = device.allocate_rows(program.field, p.rows,
                                     p.rounds * (kChunk + 1) + (i64(2) << p.chunk_bits(0)));
    p.eq_scale = device.allocate_rows(program.field, p.rows, 1);
  }
  return p;
}

void run_rounds(Device& device, const Program& program, const Sumcheck& p, i64 set) {
  const std::unique_ptr<Rounds> rounds = start_rounds(device, program, p, set);
  for (int round = 0; round < p.rounds;) round = rounds->send(round);
}

}  // namespace

JF_EXPORT(max_sumcheck_points, kMaxPoints);
JF_EXPORT(max_sumcheck_variables, kMaxVariables);

void allocate_bound(Device& device, FieldId field, Sumcheck& p, int first) {
  i64 length = 0;
  for (int bindings = first; bindings < p.proves * p.variables; ++bindings) {
    length = greater(
        length, p.bound_start(0, bindings) + (i64(p.columns.count) << (p.variables - bindings)));
  }
  p.bound = device.allocate_rows(field, p.rows, ceil_div(length, 4) * 4);
}

// program, interpolation, eq_point, tables -> [1, coefficients]
JF_HANDLER(sumcheck_round) {
  const Program program = program_of(call);
  run_rounds(device, program, sumcheck_of(call, device, program, kOwnOperands + 2, false), -1);
}

// program, interpolation, eq_point, state, counters, tables
//   -> [variables, coefficients], point [variables], state, counters, evaluations each [columns, 1]
JF_HANDLER(sumcheck_prove) {
  const Program program = program_of(call);
  Sumcheck p = sumcheck_of(call, device, program, kOwnOperands + 4, true);
  const Array& point = call.result(1, 1);
  require(point.field == program.field && point.core[0] == p.variables, "wrong shape of the point");
  p.point = point.rows;
  const i64 width = call.attribute("width");  // a generated kernel may have a set of its own
  p.before =
      challenger_rows(width, call.operand(kOwnOperands + 2, 1), call.operand(kOwnOperands + 3, 1));
  p.after = challenger_rows(width, call.result(2, 1), call.result(3, 1));
  require(program.generated || SetId(call, program.field).width == width,
          "wrong width of the sponge");
  run_rounds(device, program, p, call.attribute("set"));
}

}  // namespace jf
