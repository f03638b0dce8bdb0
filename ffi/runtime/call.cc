#include "runtime/call.h"

#include <algorithm>

namespace jf {
namespace {

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view token = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(token.size() + 1, text.size()));
  return token;
}

FieldId field_named(std::string_view name) {
  FieldId field;
  if (name.starts_with("plain")) return {.words = std::stoi(std::string(name.substr(5)))};
  for_each_type(
      [&]<class Prime>(Prime, int position) {
        const std::string_view base = Prime::kName;
        if (!name.starts_with(base)) return;
        if (name == base) field = {position, 1, Prime::kWords};
        for_each_type(
            [&]<int Degree>(Index<Degree>, int) {
              if (name.substr(base.size()) == std::to_string(Degree))
                field = {position, Degree, Degree * Prime::kWords};
            },
            typename Prime::Degrees());
      },
      Primes());
  require(field.is_field(), "unknown field");
  return field;
}

i64 product(Shape shape) {
  i64 size = 1;
  for (const i64 length : shape) size *= length;
  return size;
}

RowMap broadcast_map(Shape own, Shape batch) {
  require(own.size() == batch.size(), "batch ranks differ");
  RowMap map;
  map.identity = std::ranges::equal(own, batch);
  for (int axis = int(batch.size()) - 1; axis >= 0;) {
    i64 skipped = 1, size = 1;
    for (; axis >= 0 && own[axis] == 1; --axis) skipped *= batch[axis];
    for (; axis >= 0 && own[axis] == batch[axis]; --axis) size *= batch[axis];
    require(axis < 0 || own[axis] == 1, "batch shapes do not broadcast");
    if (size == 1) continue;
    require(map.num_runs < RowMap::kMaxRuns, "too many separate broadcast axes");
    map.runs[map.num_runs++] = {Divisor(skipped), Divisor(size)};
  }
  return map;
}

// Reads one "field:rank" token, and takes its planes off the front of `buffers`.
Array take_array(std::string_view token, std::span<const Buffer>& buffers) {
  Array array{.field = field_named(take_until(token, ':'))};
  const size_t words = array.field.words, rank = std::stoul(std::string(token));
  require(words > 0 && buffers.size() >= words, "too few buffers");
  const Buffer& first = buffers[0];
  require(rank <= first.shape.size(), "a buffer has too few axes");
  for (size_t w = 0; w < words; ++w) {
    require(std::ranges::equal(buffers[w].shape, first.shape), "planes differ in shape");
    require(!array.field.is_field() || buffers[w].item_bytes == 4, "planes must be uint32");
    if (w < kMaxPlanes) array.rows.plane[w] = static_cast<u32*>(buffers[w].data);
  }
  array.buffers = buffers.first(words);
  buffers = buffers.subspan(words);
  array.batch = first.shape.first(first.shape.size() - rank);
  array.item_bytes = first.item_bytes;
  array.core = first.shape.last(rank);
  array.own_rows = product(array.batch);
  array.rows.length = product(array.core);
  return array;
}

const Array& checked(const std::vector<Array>& arrays, size_t index, size_t core_rank) {
  require(index < arrays.size(), "too few operands or results");
  require(arrays[index].core.size() == core_rank, "an operand or result has the wrong rank");
  return arrays[index];
}

}  // namespace

Call::Call(std::string_view signature, std::span<const Buffer> buffers, Attributes attributes)
    : kernel_(take_until(signature, ' ')), attributes_(std::move(attributes)) {
  std::vector<Array>* arrays = &operands_;
  while (!signature.empty()) {
    const std::string_view token = take_until(signature, ' ');
    if (token == "->") {
      arrays = &results_;
    } else {
      arrays->push_back(take_array(token, buffers));
    }
  }
  require(buffers.empty() && !results_.empty(), "the buffers do not match the signature");
  const Shape batch = results_[0].batch;
  rows_ = product(batch);
  for (Array& operand : operands_) operand.rows.map = broadcast_map(operand.batch, batch);
  for (const Array& result : results_) {
    require(std::ranges::equal(result.batch, batch), "results differ in batch shape");
  }
}

void Call::run(Device& device) const {
  const auto handler = handlers().find(kernel_);
  require(handler != handlers().end(), "unknown kernel");
  if (rows_ > 0) handler->second(*this, device);
}

const Array& Call::operand(size_t index, size_t core_rank) const {
  return checked(operands_, index, core_rank);
}

const Array& Call::result(size_t index, size_t core_rank) const {
  return checked(results_, index, core_rank);
}

Shape Call::attributes(std::string_view name) const {
  for (const auto& [key, values] : attributes_) {
    if (key == name) return values;
  }
  throw Error("missing attribute " + std::string(name));
}

i64 Call::attribute(std::string_view name) const {
  const Shape values = attributes(name);
  require(values.size() == 1, "expected a single number as attribute");
  return values[0];
}

std::map<std::string, Handler*, std::less<>>& handlers() {
  static std::map<std::string, Handler*, std::less<>> registry;
  return registry;
}

std::map<std::string, std::vector<i64>>& exports() {
  static std::map<std::string, std::vector<i64>> registry = {
      {"max_planes", {kMaxPlanes}}, {"max_broadcast_runs", {RowMap::kMaxRuns}}};
  return registry;
}

}  // namespace jf
