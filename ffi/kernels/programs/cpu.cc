#include <memory>

#include "field/accumulator.h"
#include "kernels/programs/arithmetic.h"
#include "kernels/programs/interpreter.h"
#include "runtime/parallel.h"

namespace jf {
namespace {

// An instruction is its opcode, a slot and then the words that its method describes. A slot holds
// one coefficient, and a degree says how many neighbouring slots a value has.
template <class E>
class Machine {
  using P = Packed<E>;
  using F = typename P::Base;
  using Sum = typename E::Prime::template ProductSum<simd::Word>;

 public:
  Machine(const u32* code, BlockPlane* memory, const Padded<E>* scalars, BlockIo& io)
      : next_(code), memory_(memory), scalars_(scalars), io_(io) {}

  JF_INLINE void run() {
    for (u32 opcode; (opcode = word()) != kEnd;) {
      BlockPlane* const result = slot();
      switch (opcode) {
        case kColumn:
          column(result);
          break;
        case kScalar:
          scalar(result);
          break;
        case kSum:
          sum(result);
          break;
        case kMultiply:
          multiply(result);
          break;
        case kProduct:
          product(result);
          break;
        case kWeigh:
          word() == 1 ? weigh<F>(result) : weigh<P>(result);
          break;
        case kOutput:
          output(result);
          break;
        default:
          other(opcode, result, next_[0], at(next_[1]), next_[2], memory_);
          next_ += 3;
      }
    }
  }

 private:
  JF_INLINE u32 word() { return *next_++; }
  JF_INLINE BlockPlane* at(u32 slot) const { return memory_ + slot * F::kWords; }
  JF_INLINE BlockPlane* slot() { return at(word()); }
  JF_INLINE F constant() {
    return F::from_words([&](int) { return simd::Word(word()); });
  }

  template <class Body>
  JF_INLINE static void each_vector(Body body) {
    JF_UNROLL
    for (int v = 0; v < kVectors; ++v) body(v);
  }

  // degree, column, a coming column
  JF_INLINE void column(BlockPlane* result) {
    io_.load(next_[1], next_[0] * F::kWords, next_[2], result);
    next_ += 3;
  }

  // degree, output, the output's degree. The slot is read.
  JF_INLINE void output(const BlockPlane* value) {
    io_.store(next_[1], next_[0] * F::kWords, next_[2] * F::kWords, value);
    next_ += 3;
  }

  // degree, scalar
  JF_INLINE void scalar(BlockPlane* result) {
    const int words = word() * F::kWords;
    const Padded<E>& value = scalars_[word()];
    for (int w = 0; w < words; ++w)
      each_vector([&](int v) { result[w].vectors[v] = simd::Word(value.words[w]); });
  }

  // a, b
  JF_INLINE void multiply(BlockPlane* result) {
    const BlockPlane *a = slot(), *b = slot();
    each_vector([&](int v) { set_vector(result, v, vector_of<F>(a, v) * vector_of<F>(b, v)); });
  }

  // Four counts and a constant. Then that many slots to add, slots to subtract, slots that are each
  // followed by a constant factor, and pairs of slots to multiply.
  JF_INLINE void sum(BlockPlane* result) {
    const u32 added = word(), taken = word(), scaled = word(), products = word();
    F total[kVectors];
    const F start = constant();
    each_vector([&](int v) { total[v] = start; });
    for (u32 i = 0; i < added; ++i) {
      const BlockPlane* x = slot();
      each_vector([&](int v) { total[v] = total[v] + vector_of<F>(x, v); });
    }
    for (u32 i = 0; i < taken; ++i) {
      const BlockPlane* x = slot();
      each_vector([&](int v) { total[v] = total[v] - vector_of<F>(x, v); });
    }
    if (scaled + products > 0) {
      Sum lazy[kVectors];
      for (u32 i = 0; i < scaled + products; ++i) {
        const BlockPlane* x = slot();
        if (i < scaled) {
          const F factor = constant();
          each_vector([&](int v) { lazy[v].add(vector_of<F>(x, v).c[0], factor.c[0]); });
        } else {
          const BlockPlane* y = slot();
          each_vector(
              [&](int v) { lazy[v].add(vector_of<F>(x, v).c[0], vector_of<F>(y, v).c[0]); });
        }
        if (i % 2 == 1 || i + 1 == scaled + products) each_vector([&](int v) { lazy[v].settle(); });
      }
      each_vector([&](int v) { total[v] = total[v] + F{lazy[v].value()}; });
    }
    each_vector([&](int v) { set_vector(result, v, total[v]); });
  }

  // A count, and that many pairs of slots in the extension to multiply and add up.
  JF_INLINE void product(BlockPlane* result) {
    const u32 count = word();
    JF_NO_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      WeightedSum<P> total;
      for (u32 i = 0; i < count; ++i)
        total.add(vector_of<P>(at(next_[2 * i]), v), vector_of<P>(at(next_[2 * i + 1]), v));
      set_vector(result, v, total.value());
    }
    next_ += 2 * count;
  }

  // degree, a count, and that many slots, each with a scalar. The result gains their products.
  template <class T>
  JF_INLINE void weigh(BlockPlane* result) {
    const u32 count = word();
    JF_NO_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      WeightedSum<P> total;
      for (u32 i = 0; i < count; ++i)
        total.add(vector_of<T>(at(next_[2 * i]), v), scalars_[next_[2 * i + 1]].template as<P>());
      set_vector(result, v, vector_of<P>(result, v) + total.value());
    }
    next_ += 2 * count;
  }

  // degree, a, and the slot of b or the shift and count of the bits
  JF_CALLED_ON_CPU static void other(u32 opcode, BlockPlane* result, u32 degree,
                                     const BlockPlane* a, u32 detail, const BlockPlane* memory) {
    JF_NO_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const F x = vector_of<F>(a, v);
      if (opcode == kInvert && degree > 1) {
        set_vector(result, v, inverse(vector_of<P>(a, v)));
      } else if (opcode == kIsZero) {
        set_vector(result, v, degree > 1 ? flag_of_zero(vector_of<P>(a, v)) : flag_of_zero(x));
      } else if (opcode == kLess) {
        set_vector(result, v, flag_of_less(x, vector_of<F>(memory + detail * F::kWords, v)));
      } else {
        set_vector(result, v, opcode == kBits ? bit_field(x, detail) : inverse(x));
      }
    }
  }

  const u32* next_;
  BlockPlane* memory_;
  const Padded<E>* scalars_;
  BlockIo& io_;
};

class Entries final : public BlockIo {
 public:
  Entries(const Fuse& p, const std::vector<i64>& shifts, i64 row, i64 first, i64 end)
      : columns_(p.columns.of_row(row)),
        outputs_(p.outputs.of_row(row)),
        shifts_(shifts),
        length_(p.columns.length),
        first_(first),
        count_(lesser(end - first, kBlockRows)) {}

  void load(u32 column, int words, u32 coming, BlockPlane* to) override {
    for (int i = 0; i < count_; i += 16) __builtin_prefetch(columns_[coming].plane[0] + first_ + i);
    const i64 start = first_ + (shifts_.empty() ? 0 : shifts_[column]);
    for (int w = 0; w < words; ++w) {
      const u32* from = columns_[column].plane[w];
      for (int v = 0; v < kVectors; ++v) {
        const i64 at = start + v * kLanes;
        to[w].vectors[v] =
            start + count_ <= length_
                ? simd::Word::load(from + at, count_ - v * kLanes)
                : simd::Word::generate([&](int lane) { return from[(at + lane) % length_]; });
      }
    }
  }

  void store(u32 output, int words, int output_words, const BlockPlane* from) override {
    for (int w = 0; w < output_words; ++w) {
      for (int v = 0; v * kLanes < count_; ++v) {
        const simd::Word word = w < words ? from[w].vectors[v] : simd::Word(0u);
        word.store(outputs_[output].plane[w] + first_ + v * kLanes, count_ - v * kLanes);
      }
    }
  }

 private:
  const Planes *columns_, *outputs_;
  const std::vector<i64>& shifts_;
  i64 length_, first_, count_;
};

}  // namespace

// The code starts with its number of slots.
void interpret(FieldId field, const u32* code, const Scalars& scalars, i64 row, BlockIo& io) {
  thread_local std::vector<BlockPlane> memory;  // fresh pages would cost more than a block's work
  memory.resize(greater(memory.size(), code[0] * field.base().words));
  with_extension(field, [&]<class E>(E) {
    Machine<E>(code + 1, memory.data(), scalars.of_row<E>(row), io).run();
  });
}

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
  require(program.field.is_field(), "the CPU has only the built-in fields");
  const auto shared = std::make_shared<const Program>(program);
  const i64 words = lesser(program.layout[0], kWordsPerTask / kBlockRows);
  parallel_rows(device, p.rows, p.columns.length, words, [=](i64 row, i64 begin, i64 end) {
    for (; begin < end; begin += kBlockRows) {
      Entries io(p, shared->shifts, row, begin, end);
      interpret(shared->field, shared->code, p.scalars, row, io);
    }
  });
}

}  // namespace jf
