// The Python face of a kernel module. JF_MODULE is its name.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "generated/build.h"
#include "runtime/call.h"
#include "runtime/xla.h"

namespace {

using Numbers = std::vector<int64_t>;

jf::i64 scratch_bytes(const std::string& signature,
                      const std::vector<std::pair<Numbers, int>>& shapes_and_item_bytes,
                      const std::vector<std::pair<std::string, Numbers>>& attributes) {
  std::vector<jf::Buffer> buffers;
  for (const auto& [shape, bytes] : shapes_and_item_bytes) {
    buffers.push_back({nullptr, shape, bytes});
  }
  jf::Device planner;
  jf::Call(signature, buffers, {attributes.begin(), attributes.end()}).run(planner);
  return planner.scratch_used();
}

std::vector<std::string> kernel_names() {
  std::vector<std::string> names;
  for (const auto& [name, handler] : jf::handlers()) names.push_back(name);
  return names;
}

// The instruction sets of this processor that CMakeLists.txt builds a module for, best last.
std::vector<std::string> simd_levels() {
  std::vector<std::string> levels = {"baseline"};
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return levels;
  levels.push_back("avx2");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    levels.push_back("avx512");
  }
#endif
  return levels;
}

}  // namespace

// The extra level lets JF_MODULE expand before nanobind pastes it into a symbol.
#define JF_DEFINE_MODULE(name) NB_MODULE(name, module)

JF_DEFINE_MODULE(JF_MODULE) {
#ifdef JF_CUDA
  module.attr("entry_point") = nanobind::capsule(jf::cuda_entry_point());
  module.def("driver_version", jf::cuda_driver_version);
#else
  module.attr("entry_point") = nanobind::capsule(jf::cpu_entry_point());
#endif
  module.attr("failure_entry_point") = nanobind::capsule(jf::failure_entry_point());
  module.attr("revision") = JF_REVISION;
  module.attr("cuda_absence") = JF_CUDA_ABSENCE;
  module.attr("jaxlib_version") = JF_JAXLIB;
  module.attr("exports") = jf::exports();
  module.def("kernel_names", kernel_names);
  module.def("scratch_bytes", scratch_bytes);
  module.def("simd_levels", simd_levels);
  nanobind::exception<jf::Error>(module, "KernelError", PyExc_ValueError);
}
