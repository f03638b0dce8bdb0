#pragma once

namespace jf {

// The XLA_FFI_Handler that serves every kernel of a back end.
void* cpu_entry_point();
void* cuda_entry_point();

}  // namespace jf
