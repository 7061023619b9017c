// CUDA's runtime and driver, and HIP, which has the same calls. A dim3 takes two words.
#include <cstdlib>

#include "agent/launches/feed.h"
#include "agent/launches/forward.h"
#include "agent/launches/names.h"

namespace sonde::agent::launches::cuda {
namespace {

bool launches_block(Runtime runtime) {
  static std::array<std::atomic<int8_t>, 2> known;  // 0 until the first launch.
  std::atomic<int8_t>& own = known[runtime == Runtime::hip ? 1 : 0];
  if (own == 0) {
    const char* value =
        std::getenv(runtime == Runtime::hip ? "HIP_LAUNCH_BLOCKING" : "CUDA_LAUNCH_BLOCKING");
    own = value != nullptr && std::string_view(value) == "1" ? 1 : -1;
  }
  return own == 1;
}

// A launch that fails has not run, unless it waited for its kernel.
void end_launch(uint64_t launch, Runtime runtime, int result) {
  if (launches_block(runtime) ? format::find_fault(runtime, result) == nullptr : result != 0)
    note_finished(launch);
}

int launch_on(const Call& call, const char* kernel, Word stream) {
  const uint64_t launch = note_launch(stream_of(call, stream), label_of(kernel, call.name));
  const int result = call.pass_on();
  end_launch(launch, call.runtime, result);
  note_result(whole_device(call.runtime), call.name, result);
  return result;
}

template <size_t kStream>
int launch(const Call& call) {
  return launch_on(call, kernel_name(call.words[0]), call.words[kStream]);
}

// The runtime's configuration and the driver's both have the stream behind 32 bytes of sizes.
int launch_configured(const Call& call) {
  return launch_on(call, kernel_name(call.words[1]), call.read<Word>(0, 32));
}

int launch_graph(const Call& call) { return launch_on(call, nullptr, call.words[1]); }

int register_function(const Call& call) {
  name_kernel(call.words[1], call.text(3));
  return call.pass_on();
}

// These two return a handle through their first argument.
int get_by_name(const Call& call) {
  const int result = call.pass_on_and_check();
  if (result == 0) name_kernel_by_copy(call.read<Word>(0), call.text(2));
  return result;
}

int get_by_handle(const Call& call) {
  const int result = call.pass_on();
  if (result == 0) name_kernel(call.read<Word>(0), kernel_name(call.words[1]));
  return result;
}

// Only a copy to the host is sure to have waited for the default stream.
int copy(const Call& call) {
  constexpr int kToHost = 2;
  const uint64_t latest = latest_launch();
  const int result = call.pass_on_and_check();
  if (result == 0 && static_cast<int>(call.words[3]) == kToHost && call.words[2] != 0)
    note_drained(stream_of(call, 0), latest);
  return result;
}

}  // namespace

#define CUDA(name, ...) WRAP_RUNTIME(cuda, name, __VA_ARGS__)
#define CUDA_BOTH(name, ...) CUDA(name, __VA_ARGS__) CUDA(name##_ptsz, __VA_ARGS__)
#define HIP(name, ...) WRAP_RUNTIME(hip, name, __VA_ARGS__)

CUDA(__cudaRegisterFunction, register_function)
CUDA(__cudaGetKernel, get_by_handle)
CUDA_BOTH(__cudaLaunchKernel, launch<7>)
CUDA_BOTH(cudaLaunchKernel, launch<7>)
CUDA_BOTH(cudaLaunchCooperativeKernel, launch<7>)
CUDA_BOTH(cudaLaunchKernelExC, launch_configured)
CUDA_BOTH(cudaGraphLaunch, launch_graph)
CUDA(cudaSetDevice, set_device)
CUDA(cudaDeviceSynchronize, await_device)
CUDA_BOTH(cudaStreamSynchronize, await_stream)
CUDA_BOTH(cudaStreamQuery, await_stream)
CUDA(cudaMemcpy, copy)
CUDA(cudaMemcpy_ptds, copy)
CUDA_BOTH(cudaMemcpyAsync, check)
CUDA(cudaEventSynchronize, check)
CUDA(cudaEventQuery, check)
CUDA(cudaGetLastError, check)
CUDA(cudaPeekAtLastError, check)

CUDA(cuModuleGetFunction, get_by_name)
CUDA(cuLibraryGetKernel, get_by_name)
CUDA(cuKernelGetFunction, get_by_handle)
CUDA_BOTH(cuLaunchKernel, launch<8>)
CUDA_BOTH(cuLaunchCooperativeKernel, launch<8>)
CUDA_BOTH(cuLaunchKernelEx, launch_configured)
CUDA_BOTH(cuGraphLaunch, launch_graph)
CUDA_BOTH(cuStreamSynchronize, await_stream)
CUDA(cuCtxSynchronize, await_device)
CUDA(cuEventSynchronize, check)

HIP(__hipRegisterFunction, register_function)
HIP(hipModuleGetFunction, get_by_name)
HIP(hipLaunchKernel, launch<7>)
HIP(hipExtLaunchKernel, launch<7>)
HIP(hipLaunchCooperativeKernel, launch<7>)
HIP(hipModuleLaunchKernel, launch<8>)
HIP(hipGraphLaunch, launch_graph)
HIP(hipSetDevice, set_device)
HIP(hipDeviceSynchronize, await_device)
HIP(hipStreamSynchronize, await_stream)
HIP(hipStreamQuery, await_stream)
HIP(hipMemcpy, copy)
HIP(hipMemcpyAsync, check)
HIP(hipMemcpyWithStream, check)
HIP(hipEventSynchronize, check)
HIP(hipEventQuery, check)
HIP(hipGetLastError, check)
HIP(hipPeekAtLastError, check)

SONDE_EXPORT uint64_t sonde_launches_enter(const SeenCall& call) {
  if (own_thread.is_in_call) return 0;
  if (call.kind != SeenCall::launch) return latest_launch();
  return note_launch({Runtime::cuda, Stream::kUnknown, call.device},
                     label_of(call.kernel, call.name));
}

SONDE_EXPORT void sonde_launches_leave(const SeenCall& call, uint64_t ticket, int result) {
  if (own_thread.is_in_call) return;
  const Stream device{Runtime::cuda, Stream::kAll, call.device};
  if (call.kind == SeenCall::launch) end_launch(ticket, Runtime::cuda, result);
  if (call.kind == SeenCall::device_wait && result == 0) note_drained(device, ticket);
  note_result(device, call.name, result);
}

}  // namespace sonde::agent::launches::cuda
