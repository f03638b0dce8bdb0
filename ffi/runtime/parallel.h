// Queues CPU work. It runs after the handler has returned, so a body captures by value.
#pragma once

#include "runtime/device.h"

namespace jf {

// A task touches about this many words: long enough to hide the hand-over, and short enough to
// balance the threads.
constexpr i64 kWordsPerTask = 1 << 16;

// Calls body(begin, end) on ranges that cover [0, count). An item touches about `words` words.
template <class Body>
void parallel_for(Device& device, i64 count, i64 words, Body body) {
  if (device.planning() || count == 0) return;
  const i64 chunk = i64(1) << ceil_log2(kWordsPerTask / greater(words, 1));
  device.stages.push_back({ceil_div(count, chunk), [=](i64 task) {
                             body(task * chunk, lesser(count, (task + 1) * chunk));
                           }});
}

// The same over a [rows, length] array: calls body(row, begin, end) on pieces of rows.
template <class Body>
void parallel_rows(Device& device, i64 rows, i64 length, i64 words, Body body) {
  parallel_for(device, rows * length, words, [=](i64 begin, i64 end) {
    for (i64 row = begin / length; row * length < end; ++row) {
      body(row, greater(begin - row * length, 0), lesser(end - row * length, length));
    }
  });
}

}  // namespace jf
