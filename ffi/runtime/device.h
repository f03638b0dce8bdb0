// What a kernel runs on: a CUDA stream or a list of CPU stages, and scratch memory.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "field/planes.h"
#include "runtime/dispatch.h"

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
  static Device cpu() { return Device(Kind::kCpu, nullptr); }
  static Device cuda(void* stream) { return Device(Kind::kCuda, stream); }

  void set_scratch(void* scratch, i64 bytes) {
    scratch_ = static_cast<char*>(scratch), capacity_ = bytes;
  }

  bool planning() const { return kind_ == Kind::kPlanning; }
  void* stream() const { return stream_; }
  i64 scratch_used() const { return used_; }

  // Uninitialised memory that lives until the call's work is done.
  template <class T>
  T* allocate(i64 count) {
    const i64 start = used_;
    used_ += ceil_div(count * sizeof(T), kAlignment) * kAlignment;
    if (planning()) return nullptr;
    if (used_ <= capacity_) return reinterpret_cast<T*>(scratch_ + start);
    // A stored program may have been planned for a processor with other vectors.
    require(kind_ == Kind::kCpu, "the scratch buffer is too small");
    return reinterpret_cast<T*>(
        extra_.emplace_back(std::make_unique<Block[]>((used_ - start) / kAlignment)).get());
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
  enum class Kind { kPlanning, kCpu, kCuda };
  struct alignas(kAlignment) Block {
    char bytes[kAlignment];
  };

  Device(Kind kind, void* stream) : kind_(kind), stream_(stream) {}

  Kind kind_ = Kind::kPlanning;
  std::vector<std::unique_ptr<Block[]>> extra_;
  char* scratch_ = nullptr;
  i64 capacity_ = 0, used_ = 0;
  void* stream_ = nullptr;
};

}  // namespace jf
