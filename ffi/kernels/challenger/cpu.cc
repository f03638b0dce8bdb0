#include <algorithm>
#include <atomic>
#include <bit>

#include "field/packed.h"
#include "kernels/challenger/work.h"
#include "runtime/parallel.h"

namespace jf {
namespace {

// Threads draw batches of candidates in rising order, until they are past the best so far.
template <class Set>
void search(const Grind& p, i64 row, u64& next_candidate) {
  using F = typename Challenger<Set>::F;
  constexpr u64 kBatch = 1024, kModulus = Set::Prime::kModulus;
  Challenger<Set, PrivateState<Set, simd::Word>> challenger;
  challenger.load(p.challengers, row);
  const std::atomic_ref<u64> best(p.witnesses[row]), next(next_candidate);
  const auto offsets = pack<Packed<F>>(F::integer);
  while (true) {
    const u64 batch = next.fetch_add(kBatch);
    for (u64 first = batch; first < batch + kBatch; first += kLanes) {
      if (first >= std::min(best.load(), kModulus)) return;
      const u32 accepted =
          nonzero_lanes(challenger.accepts(Packed<F>::integer(first) + offsets, p.bits));
      if (!accepted) continue;
      const u64 found = first + std::countr_zero(accepted);
      for (u64 known = best; found < known && !best.compare_exchange_weak(known, found);) {
      }
    }
  }
}

}  // namespace

void run(Device& device, const Exchange& p) {
  with_set(p.set, [&]<class Set>(Set) {
    parallel_for(device, p.rows, 256 * (p.inputs.length + p.outputs.length),
                 [p](i64 begin, i64 end) {
                   for (i64 row = begin; row < end; ++row) p.compute(Challenger<Set>(), row);
                 });
  });
}

void run(Device& device, const Grind& p) {
  u64* next = device.allocate<u64>(p.rows);
  parallel_for(device, p.rows, 4, [=](i64 begin, i64 end) {
    for (i64 row = begin; row < end; ++row) next[row] = 0, p.witnesses[row] = ~0ull;
  });
  const i64 searchers = std::clamp(i64(1) << p.bits >> 10, 1ll, 256ll);
  with_set(p.set, [&]<class Set>(Set) {
    parallel_rows(device, p.rows, searchers, kWordsPerTask,
                  [=](i64 row, i64, i64) { search<Set>(p, row, next[row]); });
  });
}

}  // namespace jf
