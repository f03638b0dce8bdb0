#include "field/packed.h"
#include "kernels/programs/cpu_slots.h"
#include "kernels/programs/work.h"
#include "runtime/parallel.h"

namespace jf {
namespace {

template <class P>
struct EntryMachine : Slots<P> {
  static constexpr bool kElementwise = true;
  const Planes *columns, *outputs;
  i64 first, end;

  template <class T>
  JF_INLINE T column(u32 index) const {
    return jf::load<T>(columns[index], first, end - first);
  }
  template <class T>
  JF_INLINE void output(u32 index, const T& x) const {
    jf::store(outputs[index], first, x, end - first);
  }
};

}  // namespace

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
  with_extension(program.field, [&]<class E>(E) {
    const Bytecode code = program.as_given;
    parallel_rows(
        device, p.rows, p.columns.length, lesser(4 * code.instructions, kWordsPerTask / kLanes),
        [=](i64 row, i64 begin, i64 end) {
          EntryMachine<Packed<E>> machine{Slots<Packed<E>>(code, p.scalars.of_row<Packed<E>>(row)),
                                          p.columns.of_row(row), p.outputs.of_row(row), begin, end};
          for (; machine.first < end; machine.first += kLanes)
            interpret<Packed<E>>(code, 0, machine);
        });
  });
}

}  // namespace jf
