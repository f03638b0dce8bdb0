#pragma once

namespace jf {

// The XLA_FFI_Handler that serves every kernel of a back end.
void* cpu_entry_point();
void* cuda_entry_point();

// A handler for any back end, which fails with its "message" attribute.
void* failure_entry_point();

// 1000 * major + 10 * minor of the newest CUDA that the driver runs, or 0 if there is no driver.
// Only the CUDA module has this.
int cuda_driver_version();

}  // namespace jf
