// What a kernel runs on: a CUDA stream or a list of CPU stages, and scratch memory.
#pragma once

#include <functional>
#include <vector>

#include "field/planes.h"
#include "handlers/dispatch.h"

namespace jf {

struct FieldRows : Rows {
  FieldId field;
};

// CPU work: tasks that may run in parallel, after every task of the stages before.
struct Stage {
  i64 tasks;
  std::function<void(i64 task)> run;
};

// Every handler runs twice. While JAX traces, it runs on a planning device, with null buffers and
// no launches, to learn how much scratch it needs. So what it allocates may depend on shapes and
// attributes only.
class Device {
 public:
  Device() = default;
  Device(void* scratch, i64 bytes, void* stream)
      : planning_(false),
        scratch_(static_cast<char*>(scratch)),
        capacity_(bytes),
        stream_(stream) {}

  bool planning() const { return planning_; }
  void* stream() const { return stream_; }
  i64 scratch_used() const { return used_; }

  // Uninitialised memory that lives until the call's work is done.
  template <class T>
  T* allocate(i64 count) {
    const i64 start = used_;
    used_ += ceil_div(count * sizeof(T), kAlignment) * kAlignment;
    if (planning_) return nullptr;
    require(used_ <= capacity_, "the scratch buffer is too small");
    return reinterpret_cast<T*>(scratch_ + start);
  }

  Rows allocate_rows(FieldId field, i64 rows, i64 length) {
    Rows result{};
    for (int w = 0; w < field.words; ++w) result.plane[w] = allocate<u32>(rows * length);
    result.length = length;
    return result;
  }

  std::vector<Stage> stages;  // on a CPU
  int launches = 0;           // on a GPU

 private:
  static constexpr i64 kAlignment = 256;
  bool planning_ = true;
  char* scratch_ = nullptr;
  i64 capacity_ = 0, used_ = 0;
  void* stream_ = nullptr;
};

}  // namespace jf
