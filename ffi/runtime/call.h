// A kernel call as a handler sees it, free of XLA's types. jaxfield/runtime/call.py makes them.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device.h"

namespace jf {

using Shape = std::span<const int64_t>;

struct Buffer {
  void* data;
  Shape shape;
  int item_bytes;
};

// An operand or result. Its last axes are the kernel's own; the others broadcast over the batch.
struct Array {
  FieldId field;
  int item_bytes;
  Shape batch, core;
  i64 own_rows;  // rows in memory, which is fewer than the batch's where it is broadcast
  Rows rows;     // a row is the whole core, flattened

  std::span<const Buffer> buffers;

  // The plain array's buffer.
  template <class T>
  T* data() const {
    require(!field.is_field() && item_bytes == sizeof(T), "unexpected element type");
    return reinterpret_cast<T*>(rows.plane[0]);
  }
};

class Call {
 public:
  using Attributes = std::vector<std::pair<std::string_view, Shape>>;

  // `signature` is "kernel KoalaBear:1 plain2:0 -> KoalaBear4:1": the field and core rank of each
  // operand and result, where plain2 is two plain arrays of one shape. `buffers` are all their
  // planes in that order.
  Call(std::string_view signature, std::span<const Buffer> buffers, Attributes attributes);

  void run(Device& device) const;

  i64 rows() const { return rows_; }  // of the flattened batch
  int num_results() const { return results_.size(); }
  int num_operands() const { return operands_.size(); }
  const Array& operand(size_t index, size_t core_rank) const;
  const Array& result(size_t index, size_t core_rank) const;
  Shape attributes(std::string_view name) const;
  i64 attribute(std::string_view name) const;

 private:
  std::string_view kernel_;
  std::vector<Array> operands_, results_;
  Attributes attributes_;
  i64 rows_ = 1;
};

// The number of neighbouring rows of a batch of `rows` that `map` takes to the same row.
inline i64 rows_sharing(const RowMap& map, i64 rows) {
  return map.identity ? 1 : map.num_runs == 0 ? rows : map.runs[0].skipped.value;
}

using Handler = void(const Call&, Device&);
std::map<std::string, Handler*, std::less<>>& handlers();

// Defines and registers the handler of a kernel. The body sees `call` and `device`.
#define JF_HANDLER(name)                                                                 \
  static Handler handle_##name;                                                          \
  static const bool registered_##name = handlers().emplace(#name, handle_##name).second; \
  static void handle_##name(const Call& call, Device& device)

// Numbers that Python reads from the module, such as a kernel's limits.
std::map<std::string, std::vector<i64>>& exports();
#define JF_EXPORT(name, ...) \
  static const bool exported_##name = exports().emplace(#name, std::vector<i64>{__VA_ARGS__}).second

}  // namespace jf
