#include "field/packed.h"
#include "kernels/powers/work.h"
#include "kernels/transposes/cpu_tile.h"
#include "runtime/parallel.h"

namespace jf {
namespace {

// Each lane has one of the rows from `row` on.
template <class P>
void powers_side_by_side(const ShortPowers& p, i64 row) {
  constexpr int kPiece = 256;
  const i64 length = p.out.length, rows = lesser(p.rows - row, kLanes);
  const P x = load<P>(p.x, row, rows);
  P entry = P::one();
  for (i64 first = 0; first < length; first += kPiece) {
    const int count = lesser(length - first, kPiece);
    u32 columns[P::kWords][kPiece * kLanes];
    for (int i = 0; i < count; ++i, entry = entry * x) {
      for (int w = 0; w < P::kWords; ++w) entry.word(w).store(columns[w] + i * kLanes);
    }
    for (int w = 0; w < P::kWords; ++w) {
      u32* out = p.out.plane[w] + row * length + first;
      transpose_tile({columns[w], out, count, rows, 1, kLanes, length});
    }
  }
}

}  // namespace

void run(Device& device, const ShortPowers& p) {
  with_field(p.field, [&]<class E>(E) {
    const i64 words = kLanes * p.out.length * E::kWords;
    parallel_for(device, ceil_div(p.rows, kLanes), words, [p](i64 begin, i64 end) {
      for (i64 group = begin; group < end; ++group)
        powers_side_by_side<Packed<E>>(p, group * kLanes);
    });
  });
}

}  // namespace jf
