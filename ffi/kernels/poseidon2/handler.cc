#include <type_traits>

#include "kernels/poseidon2/work.h"

namespace jf {

template <class... Set>
static std::vector<i64> identities(TypeList<Set...>) {
  return {Set::kIdentity...};
}
JF_EXPORT(poseidon2_sets, identities(Poseidon2Sets()));

SetId::SetId(const Call& call, FieldId field) : set(call.attribute("set")), width(0) {
  with_set(set, [&]<class Set>(Set) {
    with_prime(field, [&]<class Prime>(Prime) {
      if (std::is_same_v<Prime, typename Set::Prime>) width = Set::kWidth;
    });
  });
  require(width > 0, "the parameter set is unknown, or belongs to another field");
}

// [width] -> [width]
JF_HANDLER(poseidon2_permute) {
  const Array &in = call.operand(0, 1), &out = call.result(0, 1);
  const SetId id(call, in.field);
  require(in.field.degree == 1 && out.field == in.field && in.rows.map.identity &&
              in.core[0] == id.width && out.core[0] == id.width,
          "a state is one prime-field element for each lane");
  run(device, Permute{id.set, in.rows, out.rows, call.rows()});
}

// [length] -> [digest]
JF_HANDLER(poseidon2_hash) {
  const Array &in = call.operand(0, 1), &out = call.result(0, 1);
  const SetId id(call, in.field);
  require(out.field == in.field.base() && out.core[0] == id.width / 2, "the result is no digest");
  run(device,
      HashColumns{id.set, {in.rows, in.field}, out.rows, call.rows(), in.core[0], 1, id.width / 2});
}

// [width, height] -> [2 * height, digest]
JF_HANDLER(merkle_commit) {
  const Array &in = call.operand(0, 2), &out = call.result(0, 2);
  const SetId id(call, in.field);
  const i64 height = in.core[1];
  const int depth = ceil_log2(height);
  require(height == i64(1) << depth, "the height must be a power of two");
  require(out.field == in.field.base() && out.core[0] == 2 * height && out.core[1] == id.width / 2,
          "the result is no tree");
  run(device, HashColumns{id.set,
                          {in.rows, in.field},
                          out.rows,
                          call.rows(),
                          in.core[0],
                          height,
                          id.width,
                          height == 1});
  run(device, CompressLevels{id.set, out.rows, call.rows() * height, depth});
}

}  // namespace jf
