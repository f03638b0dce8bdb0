// The only file that sees XLA's FFI headers, which are slow to compile.
#include "runtime/xla.h"

#include <sys/mman.h>

#include <atomic>
#include <memory>
#include <thread>

#include "generated/build.h"
#include "runtime/call.h"
#include "xla/ffi/api/ffi.h"

namespace jf {
namespace {

namespace ffi = xla::ffi;

template <class T>
T unwrap(ffi::ErrorOr<T> value) {
  if (value.has_error()) throw Error(value.error().message());
  return *value;
}

Buffer to_buffer(const ffi::AnyBuffer& buffer) {
  const auto shape = buffer.dimensions();
  return {buffer.untyped_data(), Shape(shape.begin(), shape.size()),
          int(ffi::ByteWidth(buffer.element_type()))};
}

// Runs the handler: CUDA work is launched, and CPU work is left in the device's stages.
ffi::Error submit(ffi::RemainingArgs args, ffi::RemainingRets rets, ffi::Dictionary dictionary,
                  Device& device) {
  std::string_view signature;
  try {
    signature = unwrap(dictionary.get<std::string_view>("signature"));
    require(unwrap(dictionary.get<int64_t>("revision")) == JF_REVISION,
            "this program was made with another version of jaxfield. Export or compile it again.");
    Call::Attributes attributes;
    for (const std::string_view name : dictionary) {
      if (name == "signature" || name == "revision") continue;
      const auto values = unwrap(dictionary.get<ffi::Span<const int64_t>>(name));
      attributes.emplace_back(name, Shape(values.begin(), values.size()));
    }
    require(rets.size() > 0, "the scratch result is missing");
    std::vector<Buffer> buffers;
    for (size_t i = 0; i < args.size(); ++i) {
      buffers.push_back(to_buffer(unwrap(args.get<ffi::AnyBuffer>(i))));
    }
    for (size_t i = 0; i + 1 < rets.size(); ++i) {
      buffers.push_back(to_buffer(*unwrap(rets.get<ffi::AnyBuffer>(i))));
    }
    const ffi::AnyBuffer scratch = *unwrap(rets.get<ffi::AnyBuffer>(rets.size() - 1));
    device.set_scratch(scratch.untyped_data(), scratch.size_bytes());
    Call(signature, buffers, std::move(attributes)).run(device);
    return ffi::Error::Success();
  } catch (const std::exception& error) {
    return ffi::Error::InvalidArgument("jaxfield " + std::string(signature) + ": " + error.what());
  }
}

// Threads draw tasks in order, and the one that finishes last completes the call. A thread waits
// only for tasks that other threads are already running, so a busy pool cannot deadlock.
struct CpuJob {
  Device device = Device::cpu();
  i64 total = 0;
  std::atomic<i64> drawn = 0, finished = 0;
  ffi::Promise promise;

  void work() {
    auto stage = device.stages.begin();
    i64 first_of_stage = 0;
    for (i64 task; (task = drawn++) < total;) {
      while (task >= first_of_stage + stage->tasks) first_of_stage += (stage++)->tasks;
      while (finished < first_of_stage) std::this_thread::yield();
      stage->run(task - first_of_stage);
      if (++finished == total) promise.SetAvailable();
    }
  }
};

// A large result is freshly mapped memory, and faulting it in 4 KiB at a time takes several times
// as long as most kernels. NumPy gives the same advice for its arrays.
void advise_huge_pages([[maybe_unused]] const ffi::AnyBuffer& buffer) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kHugePage = 2 << 20;
  const auto start = reinterpret_cast<uintptr_t>(buffer.untyped_data());
  const uintptr_t first = (start + kHugePage - 1) & -kHugePage;
  const uintptr_t end = (start + buffer.size_bytes()) & -kHugePage;
  if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
#endif
}

ffi::Future run_on_cpu(ffi::ThreadPool pool, ffi::RemainingArgs args, ffi::RemainingRets rets,
                       ffi::Dictionary dictionary) {
  const auto job = std::make_shared<CpuJob>();
  ffi::Future future(job->promise);
  if (ffi::Error error = submit(args, rets, dictionary, job->device); error.failure()) {
    job->promise.SetError(std::move(error));
    return future;
  }
  for (size_t i = 0; i < rets.size(); ++i) advise_huge_pages(**rets.get<ffi::AnyBuffer>(i));
  i64 widest = 0;
  for (const Stage& stage : job->device.stages) {
    job->total += stage.tasks;
    widest = greater(widest, stage.tasks);
  }
  if (job->total == 0) job->promise.SetAvailable();
  // The pool's handle dies with this frame, so the threads for every stage start now.
  for (i64 thread = 1; thread < lesser(widest, pool.num_threads()); ++thread) {
    pool.Schedule([job] { job->work(); });
  }
  job->work();
  return future;
}

ffi::Error run_on_cuda(void* stream, ffi::RemainingArgs args, ffi::RemainingRets rets,
                       ffi::Dictionary dictionary) {
  Device device = Device::cuda(stream);
  return submit(args, rets, dictionary, device);
}

ffi::Error fail(ffi::RemainingArgs, ffi::RemainingRets, std::string_view message) {
  return ffi::Error::InvalidArgument(std::string(message));
}

XLA_FFI_DEFINE_HANDLER(
    kCpuHandler, run_on_cpu,
    ffi::Ffi::Bind().Ctx<ffi::ThreadPool>().RemainingArgs().RemainingRets().Attrs());

// Handlers only launch on the stream, which lets XLA capture them in CUDA graphs.
XLA_FFI_DEFINE_HANDLER(
    kCudaHandler, run_on_cuda,
    ffi::Ffi::Bind().Ctx<ffi::PlatformStream<void*>>().RemainingArgs().RemainingRets().Attrs(),
    {ffi::Traits::kCmdBufferCompatible});

// It must stay out of CUDA graphs, whose capture runs every branch.
XLA_FFI_DEFINE_HANDLER(
    kFailureHandler, fail,
    ffi::Ffi::Bind().RemainingArgs().RemainingRets().Attr<std::string_view>("message"));

}  // namespace

void* failure_entry_point() { return reinterpret_cast<void*>(kFailureHandler); }
void* cpu_entry_point() { return reinterpret_cast<void*>(kCpuHandler); }
void* cuda_entry_point() { return reinterpret_cast<void*>(kCudaHandler); }

}  // namespace jf
