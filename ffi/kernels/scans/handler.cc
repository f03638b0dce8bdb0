#include "kernels/scans/work.h"
#include "runtime/call.h"

namespace jf {
namespace {

using Mode = ChunkPass::Mode;

// The scan of the [length, inner] operand, as yet with nowhere to write.
Scan scan_of(const Call& call, const Array& out) {
  const Array& in = call.operand(0, 2);
  require(in.field == out.field && in.rows.map.identity && in.core[1] == out.core.back(),
          "the result must be like the operand");
  return {.field = in.field,
          .in = in.rows,
          .outer = call.rows(),
          .length = in.core[0],
          .inner = in.core[1]};
}

// Runs the pass that finds the totals of `scan`'s chunks, and gives the scan over those totals.
Scan over_totals(Device& device, const Scan& scan, i64 chunk) {
  Scan next = scan;
  next.length = ceil_div(scan.length, chunk);
  next.in = device.allocate_rows(scan.field, scan.outer, next.length * scan.inner);
  run(device, ChunkPass{scan, Mode::kTotals, chunk, next.length, next.in});
  return next;
}

}  // namespace

void scan_in_chunks(Device& device, const Scan& scan, i64 chunk) {
  if (scan.length <= chunk) return run(device, ChunkPass{scan, Mode::kScan, scan.length, 1});
  Scan starts = over_totals(device, scan, chunk);
  starts.out = device.allocate_rows(scan.field, scan.outer, starts.length * scan.inner);
  starts.exclusive = true;
  run(device, starts);
  run(device, ChunkPass{scan, Mode::kContinue, chunk, starts.length, starts.out});
}

// [length, inner] -> [length, inner]
JF_HANDLER(scan) {
  const Array& out = call.result(0, 2);
  Scan scan = scan_of(call, out);
  require(out.core[0] == scan.length, "the result must be like the operand");
  if (out.rows.length == 0) return;
  scan.out = out.rows;
  scan.product = call.attribute("product");
  scan.exclusive = call.attribute("exclusive");
  scan.reverse = call.attribute("reverse");
  if (scan.product) return run(device, scan);
  scan.field = scan.field.base();
  const Planes in = scan.in;
  for (int first = 0; first < out.field.words; first += scan.field.words) {
    for (int w = 0; w < scan.field.words; ++w) {
      scan.in.plane[w] = in.plane[first + w], scan.out.plane[w] = out.rows.plane[first + w];
    }
    run(device, scan);
  }
}

// [length, inner] -> [inner]
JF_HANDLER(prod) {
  const Array& out = call.result(0, 1);
  Scan scan = scan_of(call, out);
  scan.product = true;
  if (scan.inner == 0) return;
  while (scan.length > preferred_chunk(scan))
    scan = over_totals(device, scan, preferred_chunk(scan));
  run(device, ChunkPass{scan, Mode::kTotals, scan.length, 1, out.rows});
}

}  // namespace jf
