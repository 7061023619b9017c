// CUDA's runtime without a device. A kernel faults if its second argument is huge, with the code in
// FAKE_CUDA_ERROR; 999 is a kernel that never ends.
#include <cuda_runtime_api.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace {

cudaError_t pending = cudaSuccess;
cudaStream_t pending_stream = nullptr;
cudaError_t sticky = cudaSuccess;
cudaStream_t configured = nullptr;

cudaError_t await() {
  while (static_cast<int>(pending) == 999) pause();
  if (pending == cudaErrorAssert && sticky == cudaSuccess) {
    std::fputs(
        "faulty.cu:12: void grid::scatter(T *, long) [with T = int]: block: [0,0,0], thread: "
        "[0,0,0] Assertion `index < 16` failed.\n",
        stderr);
  }
  return sticky = pending;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
extern "C" {

void** __cudaRegisterFatBinary(void* binary) { return static_cast<void**>(binary); }
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterFunction() {}
char __cudaInitModule() { return 1; }

unsigned __cudaPushCallConfiguration(dim3, dim3, size_t, cudaStream_t stream) {
  configured = stream;
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3*, dim3*, size_t*, cudaStream_t* stream) {
  *stream = configured;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const char** kernel, const char* function) {
  *kernel = function + 1;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(void*, dim3, dim3, void** arguments, size_t, cudaStream_t stream) {
  if (sticky != cudaSuccess || *static_cast<long*>(arguments[1]) < 1L << 30) return sticky;
  const char* code = std::getenv("FAKE_CUDA_ERROR");
  pending = static_cast<cudaError_t>(code != nullptr ? std::strtol(code, nullptr, 10) : 700);
  pending_stream = stream;
  return std::getenv("CUDA_LAUNCH_BLOCKING") != nullptr ? await() : cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void*, dim3 grid, dim3 block, void** arguments, size_t shared,
                             cudaStream_t stream) {
  return __cudaLaunchKernel(nullptr, grid, block, arguments, shared, stream);
}

cudaError_t cudaSetDevice(int) { return cudaSuccess; }
cudaError_t cudaMalloc(void**, size_t) { return cudaSuccess; }
cudaError_t cudaFree(void*) { return await(); }
cudaError_t cudaGetLastError() { return sticky; }
cudaError_t cudaDeviceReset() { return pending = sticky = cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return await(); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return stream == pending_stream ? await() : sticky;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  *stream = reinterpret_cast<cudaStream_t>(&configured);
  return cudaSuccess;
}

const char* cudaGetErrorName(cudaError_t error) { return error == cudaSuccess ? "done" : "failed"; }
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
