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
  // A launch that is captured into a graph does not run now.
  if (own_thread.is_capturing && own_thread.captured_stream == stream) return check(call);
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

int begin_capture(const Call& call) {
  const int result = check(call);
  if (result != 0) return result;
  own_thread.is_capturing = true;
  own_thread.captured_stream = call.words[0];
  return result;
}

int end_capture(const Call& call) {
  own_thread.is_capturing = false;
  return check(call);
}

// The driver has a current context in place of a current device. False if that is not known.
bool follow_context(const Call& call) {
  static std::atomic<int (*)(int* device)> get_device;
  static std::atomic<bool> has_looked;
  if (!has_looked) get_device = call.sibling<int(int*)>("cuCtxGetDevice");
  has_looked = true;
  int device = 0;
  if (get_device == nullptr || get_device.load()(&device) != 0) return false;
  own_thread.device = static_cast<int16_t>(device);
  return true;
}

template <int (*kHandler)(const Call&)>
int in_context(const Call& call) {
  follow_context(call);
  return kHandler(call);
}

int await_context(const Call& call) {
  return follow_context(call) ? await_device(call) : check(call);
}

int copy_from_context(const Call& call) {
  return follow_context(call) && call.words[2] != 0 ? await(call, stream_of(call, 0)) : check(call);
}

// These handles come without names, and may have been other kernels' before.
int enumerate(const Call& call) {
  const int result = call.pass_on();
  for (uint32_t i = 0; result == 0 && i < static_cast<uint32_t>(call.words[1]); ++i)
    name_kernel(call.read<Word>(0, i * sizeof(Word)), nullptr);
  return result;
}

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
  const bool waits = static_cast<int>(call.words[3]) == kToHost && call.words[2] != 0;
  return waits ? await(call, stream_of(call, 0)) : check(call);
}

}  // namespace

#define CUDA(name, ...)                                            \
  WRAP_VERSIONED(cuda, name, 11, "libcudart.so.11.0", __VA_ARGS__) \
  WRAP_VERSIONED(cuda, name, 12, "libcudart.so.12", __VA_ARGS__)   \
  WRAP_VERSIONED(cuda, name, 13, "libcudart.so.13", __VA_ARGS__)
#define CUDA_BOTH(name, ...) CUDA(name, __VA_ARGS__) CUDA(name##_ptsz, __VA_ARGS__)
#define DRIVER(name, ...) WRAP_UNVERSIONED(cuda, name, __VA_ARGS__)
#define DRIVER_BOTH(name, ...) DRIVER(name, __VA_ARGS__) DRIVER(name##_ptsz, __VA_ARGS__)
#define HIP(name, ...) WRAP_VERSIONED(hip, name, 2, "hip_4.2", __VA_ARGS__)
#define HIP_GRAPH(name, ...) WRAP_VERSIONED(hip, name, 3, "hip_4.3", __VA_ARGS__)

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
CUDA_BOTH(cudaStreamBeginCapture, begin_capture)
CUDA_BOTH(cudaStreamEndCapture, end_capture)
CUDA(cudaDeviceReset, reset_device)
CUDA_BOTH(cudaEventRecord, check)
CUDA_BOTH(cudaMemsetAsync, check)
CUDA(cudaMemcpy2D, check)
CUDA(cudaMemcpyFromSymbol, check)
CUDA(cudaMemset, check)
CUDA(cudaMalloc, check)
CUDA(cudaFree, check)
CUDA(cudaFreeHost, check)

DRIVER(cuModuleGetFunction, get_by_name)
DRIVER(cuLibraryGetKernel, get_by_name)
DRIVER(cuKernelGetFunction, get_by_handle)
DRIVER(cuModuleEnumerateFunctions, enumerate)
DRIVER(cuLibraryEnumerateKernels, enumerate)
DRIVER_BOTH(cuLaunchKernel, in_context<launch<8>>)
DRIVER_BOTH(cuLaunchCooperativeKernel, in_context<launch<8>>)
DRIVER_BOTH(cuLaunchKernelEx, in_context<launch_configured>)
DRIVER_BOTH(cuGraphLaunch, in_context<launch_graph>)
DRIVER_BOTH(cuStreamSynchronize, in_context<await_stream>)
DRIVER_BOTH(cuStreamQuery, in_context<await_stream>)
DRIVER(cuCtxSynchronize, await_context)
DRIVER(cuMemcpyDtoH_v2, copy_from_context)
DRIVER(cuMemcpyDtoH_v2_ptds, copy_from_context)
DRIVER(cuMemcpyHtoD_v2, check)
DRIVER(cuMemFree_v2, check)
DRIVER(cuEventSynchronize, check)

HIP(__hipRegisterFunction, register_function)
HIP(hipModuleGetFunction, get_by_name)
HIP(hipLaunchKernel, launch<7>)
HIP(hipExtLaunchKernel, launch<7>)
HIP(hipLaunchCooperativeKernel, launch<7>)
HIP(hipModuleLaunchKernel, launch<8>)
HIP_GRAPH(hipGraphLaunch, launch_graph)
HIP_GRAPH(hipStreamBeginCapture, begin_capture)
HIP_GRAPH(hipStreamEndCapture, end_capture)
HIP(hipDeviceReset, reset_device)
HIP(hipFree, check)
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
