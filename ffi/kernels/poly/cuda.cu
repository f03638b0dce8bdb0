// The NTT runs in passes. In each, a block takes a tile of elements through a few steps, with one
// small transform at a time in a thread's registers and the tile in shared memory between steps.
#include <algorithm>
#include <span>
#include <type_traits>

#include "kernels/poly/butterflies.cuh"
#include "kernels/poly/work.h"
#include "runtime/launch.cuh"

namespace jf {
namespace {

// Spreads the bits of a number over the set bits of a mask, like x86's PDEP.
class Deposit {
 public:
  Deposit() = default;
  explicit Deposit(u64 mask) {
    for (int run = 0, used = 0; mask; ++run) {
      require(run < kRuns, "a tile has too many separate runs of bits");
      const int start = __builtin_ctzll(mask), length = __builtin_ctzll(~(mask >> start));
      masks_[run] = u32(~(~0ull << length) << used), shifts_[run] = start - used;
      used += length, mask &= ~0ull << (start + length);
    }
  }
  JF_INLINE u64 operator()(u32 x) const {
    u64 result = 0;
    JF_UNROLL
    for (int run = 0; run < kRuns; ++run) result |= u64(x & masks_[run]) << shifts_[run];
    return result;
  }

 private:
  static constexpr int kRuns = 3;
  u32 masks_[kRuns] = {};
  int shifts_[kRuns] = {};
};

// An element's place is row * 2^bits + position. A tile is the places that differ only in some
// bits, and those bits packed together are the element's index in the tile.
// Any five bits of an index that differ mod 5 pick 32 different banks.
__host__ __device__ constexpr u32 bank_swizzled(u32 index) {
  return index ^ ((index >> 5 ^ index >> 10) & 31);
}

// How one side of a pass lies in global memory.
struct Side {
  bool reversed;  // at the bit-reversed position
  bool staged;    // moved by a loop of its own, as the nearest step's accesses would not coalesce
  // Where a staging thread's k-th element is, relative to its first.
  i64 in_memory[1 << kMaxRadixBits];
  u32 in_tile[1 << kMaxRadixBits];
};

struct TileStep : NttStep {
  int first_bit;       // of the digit in the index
  int reversed_bits;   // of the thread's number, so that neighbouring threads are neighbours in
                       // memory
  bool loads, stores;  // global memory
  u32 from[1 << kMaxRadixBits], to[1 << kMaxRadixBits];  // offsets: words if global, else bytes
};

struct Pass {
  static constexpr int kMaxSteps = 3;
  Rows in;
  int in_bits, bits;
  Side source, target;
  int tile_bits, position_bits;  // the bits of an index, and those of them that are not the row's
  bool contiguous;
  Deposit of_index, of_block;
  int steps;
  TileStep step[kMaxSteps];

  JF_INLINE static u32 position_of(u64 place, int bits) { return place & ~(~0ull << bits); }
  JF_INLINE static u32 with_low_bits_reversed(u32 x, int bits) {
    const u32 low_part = x & ~(~0u << bits);
    return x - low_part + reverse_bits(low_part, bits);
  }
  // The index of the tile's i-th element in the order of the side's memory.
  JF_INLINE u32 in_memory_order(u32 i, const Side& side) const {
    return with_low_bits_reversed(i, side.reversed ? position_bits : 0);
  }
  JF_INLINE i64 row_of(u64 place) const { return place >> bits; }
  JF_INLINE i64 source_of(u64 place) const {
    const u32 position = position_of(place, in_bits);
    return (in.map(row_of(place)) << in_bits) +
           (source.reversed ? reverse_bits(position, in_bits) : position);
  }
  JF_INLINE i64 target_of(u64 place) const {
    const u32 position = position_of(place, bits);
    return target.reversed ? place - position + reverse_bits(position, bits) : place;
  }
};

constexpr int kItems = 1 << kMaxRadixBits;  // of a thread

template <class F>
class Tile {
 public:
  __device__ Tile(const Ntt& p, const Pass& pass)
      : p_(p),
        pass_(pass),
        in_(Ntt::coefficient(pass.in, blockIdx.y, F::kWords)),
        out_(Ntt::coefficient(p.out, blockIdx.y, F::kWords)),
        corner_(pass.of_block(blockIdx.x)) {}

  __device__ void stage_in() const {
    const Side& side = pass_.source;
    if (!is_whole() || !pass_.in.map.identity) {
      return for_each_place(
          side, [&](u64 place, u32 offset) { write(offset, in_.get<F>(pass_.source_of(place))); });
    }
    const u32 index = pass_.in_memory_order(threadIdx.x, side);
    const Planes from = moved(in_, pass_.source_of(corner_ | pass_.of_index(index)));
    F x[kItems];
    JF_UNROLL
    for (int k = 0; k < kItems; ++k) x[k] = from.get<F>(side.in_memory[k]);
    JF_UNROLL
    for (int k = 0; k < kItems; ++k) write(offset_of(index) ^ side.in_tile[k], x[k]);
  }

  __device__ void stage_out() const {
    const Side& side = pass_.target;
    if (!is_whole()) {
      for_each_place(
          side, [&](u64 place, u32 offset) { out_.set(pass_.target_of(place), read(offset)); });
    } else if (pass_.contiguous && !side.reversed) {  // the commonest case needs no table
      const u32 first = threadIdx.x / kWarp * (kWarp * kItems) + threadIdx.x % kWarp;
      JF_UNROLL
      for (int k = 0; k < kItems; ++k)
        out_.set(corner_ + first + k * kWarp, read(offset_of(first) ^ offset_of(k * kWarp)));
    } else {
      const u32 index = pass_.in_memory_order(threadIdx.x, side);
      const Planes to = moved(out_, pass_.target_of(corner_ | pass_.of_index(index)));
      JF_UNROLL
      for (int k = 0; k < kItems; ++k)
        to.set(side.in_memory[k], read(offset_of(index) ^ side.in_tile[k]));
    }
  }

  template <int Bits>
  __device__ __forceinline__ void run_step(const TileStep& step) const {
#pragma unroll 1
    for (int turn = 0; turn < kItems >> Bits; ++turn) {
      const u32 number =
          Pass::with_low_bits_reversed(turn * blockDim.x + threadIdx.x, step.reversed_bits);
      const u32 below = number & ~(~0u << step.first_bit), index = (number - below << Bits) + below;
      const u64 place = corner_ | pass_.of_index(index);
      const i64 row = pass_.row_of(place);
      if (row >= p_.rows) continue;
      const u32 position = Pass::position_of(place, p_.bits), offset = offset_of(index);
      F x[1 << Bits];
      if (step.loads) {
        const Planes from = moved(in_, pass_.source_of(place));
        JF_UNROLL
        for (int j = 0; j < 1 << Bits; ++j) x[j] = from.get<F>(step.from[j]);
      } else {
        JF_UNROLL
        for (int j = 0; j < 1 << Bits; ++j) x[j] = read(offset ^ step.from[j]);
      }
      const Planes table = moved(step.table, step.table_start(position));
      const Planes scales = moved(
          p_.input_scales, step.scales_inputs ? p_.input_scales_start(step, row, position) : 0);
      compute_step<Bits, Butterflies>(
          step, x, [&](u32 digit) { return scales.get<F>(digit); },
          [&](u32 entry) { return table.get<F>(entry); },
          [&] { return p_.twiddles<F>(step, row, position); });
      if (step.stores) {
        const Planes to = moved(out_, pass_.target_of(place));
        JF_UNROLL
        for (int i = 0; i < 1 << Bits; ++i) to.set(step.to[i], x[i]);
      } else {
        JF_UNROLL
        for (int i = 0; i < 1 << Bits; ++i) write(offset ^ step.to[i], x[i]);
      }
    }
  }

  __host__ __device__ static constexpr u32 offset_of(u32 index) {
    return bank_swizzled(index) * sizeof(F);
  }

 private:
  using Butterflies = std::conditional_t<std::is_same_v<F, UnreducedButterflies::F>,
                                         UnreducedButterflies, ReducedButterflies<F>>;

  template <class Move>
  __device__ void for_each_place(const Side& side, Move move) const {
#pragma unroll 2
    for (u32 i = threadIdx.x; i < 1 << pass_.tile_bits; i += blockDim.x) {
      const u32 index = pass_.in_memory_order(i, side);
      const u64 place = corner_ | pass_.of_index(index);
      if (pass_.row_of(place) < p_.rows) move(place, offset_of(index));
    }
  }

  // Hides how the pointers were made, or the compiler would redo that for every access.
  __device__ static Planes moved(Planes planes, i64 by) {
    JF_UNROLL
    for (int w = 0; w < F::kWords; ++w) {
      planes.plane[w] += by;
      asm("" : "+l"(planes.plane[w]));
      __builtin_assume(__isGlobal(planes.plane[w]));
    }
    return planes;
  }
  __device__ bool is_whole() const {
    return pass_.row_of(corner_ | pass_.of_index(~(~0u << pass_.tile_bits))) < p_.rows;
  }
  __device__ static F& at(u32 offset) {
    extern __shared__ u64 memory[];
    return *reinterpret_cast<F*>(reinterpret_cast<char*>(memory) + offset);
  }
  __device__ static F read(u32 offset) { return at(offset); }
  __device__ static void write(u32 offset, const F& x) { at(offset) = x; }

  const Ntt& p_;
  const Pass& pass_;
  Planes in_, out_;
  u64 corner_;
};

// 64 KiB, which every card has.
template <class F>
constexpr int kMaxTileBits = 15 - F::kWords;

template <class F>
__global__ void __launch_bounds__((1 << kMaxTileBits<F>) / kItems, 2)
    transform_tiles(const __grid_constant__ Ntt p, const __grid_constant__ Pass pass) {
  const Tile<F> tile(p, pass);
  let_next_kernel_start();
  await_earlier_kernel();
  if (pass.source.staged) tile.stage_in();
#pragma unroll 1
  for (int s = 0; s < pass.steps; ++s) {
    const TileStep& step = pass.step[s];
    if (!step.loads) __syncthreads();
    for_each_index<kMaxRadixBits + 1>([&](auto bits) {
      if (step.radix_bits == decltype(bits)::kValue)
        tile.template run_step<decltype(bits)::kValue>(step);
    });
  }
  if (!pass.target.staged) return;
  __syncthreads();
  tile.stage_out();
}

template <class F>
__global__ void fill_power_tables(const __grid_constant__ PowerTables p) {
  let_next_kernel_start();
  const PowerTable& table = p.tables[blockIdx.y];
  const i64 at = thread_index(), line = at >> table.length_bits, copy = line / table.lines;
  if (copy >= table.copies) return;
  const i64 i = at - (line << table.length_bits);
  table.out.set(table.index(line, i),
                power(table.ratio<F>(p.shifts, copy, line - copy * table.lines), i));
}

u64 bit_range(int first, int end) { return ~(~0ull << (end - first)) << first; }

// The tile for the position's bits [low, top). Its other bits are those lowest in memory, so that
// accesses come in runs.
u64 choose_tile(const Ntt& p, int low, int top, int tile_bits, bool some_side_in_order) {
  u64 mask = bit_range(low, top);
  for (int k = 0; __builtin_popcountll(mask) < tile_bits; ++k) {
    mask |= 1ull << (some_side_in_order || k >= p.bits ? k : p.bits - 1 - k);
  }
  return mask;
}

// A pass without steps yet, which reads p's input if it is the `first`, and else its output.
Pass pass_over(const Ntt& p, u64 tile, bool first) {
  Pass pass{};
  static_cast<Planes&>(pass.in) = p.out;
  if (first) pass.in = p.in;
  pass.bits = p.bits;
  pass.in_bits = first ? p.input_bits : p.bits;
  pass.source = {first ? p.input_reversed : !p.output_reversed, true};
  pass.target = {!p.output_reversed, true};
  pass.tile_bits = __builtin_popcountll(tile);
  pass.position_bits = __builtin_popcountll(tile & bit_range(0, p.bits));
  pass.contiguous = tile == bit_range(0, pass.tile_bits);
  pass.of_index = Deposit(tile), pass.of_block = Deposit(~tile & bit_range(0, 62));
  return pass;
}

template <class F>
void add_steps(Pass& pass, const Ntt& p, u64 tile, std::span<const NttStep> steps) {
  // A step can use global memory itself if a sector's three address bits are outside its digit.
  const auto coalesces = [](const NttStep& step, const Side& side, int bits) {
    return (side.reversed ? bits - step.low_bits - step.radix_bits : step.low_bits) >= 3;
  };
  pass.source.staged = !coalesces(steps.front(), pass.source, pass.in_bits);
  pass.target.staged =
      !coalesces(steps.back(), pass.target, p.bits) ||
      (steps.size() == 1 && !pass.source.staged && pass.source.reversed != pass.target.reversed);
  require(steps.size() <= Pass::kMaxSteps, "too many steps in a pass");
  for (const NttStep& next : steps) {
    TileStep& step = pass.step[pass.steps++];
    static_cast<NttStep&>(step) = next;
    step.first_bit = __builtin_popcountll(tile & bit_range(0, step.low_bits));
    step.loads = &next == &steps.front() && !pass.source.staged;
    step.stores = &next == &steps.back() && !pass.target.staged;
    const bool reversed = step.loads ? pass.source.reversed : step.stores && pass.target.reversed;
    step.reversed_bits = reversed ? pass.position_bits - step.radix_bits : 0;
    const auto offset = [&](u32 digit, bool global, const Side& side, int bits) {
      if (!global) return Tile<F>::offset_of(digit << step.first_bit);
      return side.reversed ? reverse_bits(digit << step.low_bits, bits) : digit << step.low_bits;
    };
    for (int j = 0; j < 1 << step.radix_bits; ++j) {
      step.from[j] = offset(step.sources[j], step.loads, pass.source, pass.in_bits);
      step.to[j] = offset(j, step.stores, pass.target, p.bits);
    }
  }
}

template <class F>
void launch_pass(Device& device, const Ntt& p, Pass pass, int layers) {
  const int threads = (1 << pass.tile_bits) / kItems;
  for (int k = 0; k < kItems; ++k) {  // every map from a thread's number to an address is linear
    const u32 from = pass.in_memory_order(k * threads, pass.source),
              to = pass.in_memory_order(k * threads, pass.target);
    pass.source.in_memory[k] = pass.source_of(pass.of_index(from)),
    pass.source.in_tile[k] = Tile<F>::offset_of(from);
    pass.target.in_memory[k] = pass.target_of(pass.of_index(to)),
    pass.target.in_tile[k] = Tile<F>::offset_of(to);
  }
  const Grid grid{ceil_div(p.rows << p.bits, i64(1) << pass.tile_bits), threads, layers,
                  int(sizeof(F)) << pass.tile_bits};
  launch(device, transform_tiles<F>, grid.starting_early(), p, pass);
}

constexpr int kTwoSteps = 2 * kMaxRadixBits;
constexpr int kLineBits = 5;  // 32 words fill a cache line

// To natural order, a long transform scatters so widely that its passes should move whole lines.
bool needs_whole_lines(const Ntt& p) { return !p.output_reversed && p.input_bits > 2 * kTwoSteps; }

// Three or four passes, short enough to leave bits of their tiles for lines.
std::vector<int> short_pass_sizes(int bits) {
  std::vector<int> sizes(bits > 27 ? 4 : 3);
  for (int earlier = sizes.size() - 1; earlier >= 0; --earlier) {
    sizes[earlier] = std::max(std::min(bits / (earlier + 1), 8), bits - earlier * kTwoSteps);
    bits -= sizes[earlier];
  }
  return sizes;
}

// The bits of each pass, from the top: as few passes as can be, of two whole steps where possible.
std::vector<int> pass_sizes(const Ntt& p, int most_tile_bits) {
  if (p.input_bits <= most_tile_bits) return {p.input_bits};
  // A pass whose digits are not the lowest in memory leaves three bits of its tile for runs.
  const int most_last = p.output_reversed ? most_tile_bits : most_tile_bits - 3;
  const int strided_passes = ceil_div(p.input_bits - most_last, kTwoSteps);
  if (needs_whole_lines(p)) {
    constexpr int kLast = 9;
    const bool first_is_contiguous = p.input_reversed && p.bits == p.input_bits;
    if (first_is_contiguous && p.bits - kLast <= most_tile_bits) return {p.bits - kLast, kLast};
    if (strided_passes > 1) return short_pass_sizes(p.input_bits);
  }
  std::vector<int> sizes(strided_passes, kTwoSteps);
  sizes.push_back(std::max(p.input_bits - strided_passes * kTwoSteps, kTwoSteps));
  sizes[0] = p.input_bits - (strided_passes - 1) * kTwoSteps - sizes.back();
  if (sizes[0] < kMaxRadixBits - 1) sizes[1] -= kMaxRadixBits - sizes[0], sizes[0] = kMaxRadixBits;
  return sizes;
}

template <class F>
void transform(Device& device, Ntt& p) {
  constexpr int kMostTabledBits = 15;  // the table stays in the caches
  std::vector<int> radix_bits, ends;
  for (const int size : pass_sizes(p, kMaxTileBits<F>)) {
    split_evenly(radix_bits, size, kMaxRadixBits);
    ends.push_back(radix_bits.size());
  }
  const std::vector<NttStep> steps = plan_steps(device, p, radix_bits, kMostTabledBits);
  int begin = 0;
  for (const int end : ends) {
    const int low = steps[end - 1].low_bits, top = steps[begin].low_bits + steps[begin].radix_bits;
    const bool first = begin == 0, in_order = p.output_reversed || (first && !p.input_reversed);
    // Small tiles overlap their phases better, but lines far apart in memory must be longer.
    const int stride_bits = std::max(in_order ? low : 0, p.output_reversed ? 0 : p.bits - top);
    const int wanted_bits = needs_whole_lines(p) ? kLineBits : stride_bits > 12 ? 4 : 3;
    const int run_bits = std::min(stride_bits, wanted_bits);
    const int tile_bits = std::clamp(top - low + run_bits, 12, int(kMaxTileBits<F>));
    const u64 tile = choose_tile(p, low, top, tile_bits, in_order);
    Pass pass = pass_over(p, tile, first);
    add_steps<F>(pass, p, tile, std::span(steps).subspan(begin, end - begin));
    launch_pass<F>(device, p, pass, p.in.field.degree);
    begin = end;
  }
}

}  // namespace

void run(Device& device, const PowerTables& p) {
  i64 most = 0;
  for (int t = 0; t < p.count; ++t) most = greater(most, p.tables[t].copies * p.tables[t].size());
  with_prime(p.field, [&](auto prime) {
    launch(device, fill_power_tables<Element<decltype(prime), 1>>, grid_of(most, kBlock, p.count),
           p);
  });
}

void run(Device& device, Ntt p) {
  with_prime(p.in.field, [&](auto prime) { transform<Element<decltype(prime), 1>>(device, p); });
}

// A pass without steps, whose tile has the lowest and the highest bits.
void run(Device& device, const BitReverse& r) {
  constexpr int kTileBits = 12;
  Ntt p{};
  static_cast<Planes&>(p.in) = r.in;
  p.out = r.out, p.rows = r.rows, p.input_bits = p.bits = r.bits;
  const u64 tile = choose_tile(p, greater(r.bits - kTileBits / 2, 0), r.bits, kTileBits, true);
  launch_pass<Element<KoalaBear, 1>>(device, p, pass_over(p, tile, true), r.planes);
}

}  // namespace jf
