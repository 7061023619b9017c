// Its argument says how it goes about the kernel that faults.
#include <cstdio>
#include <cstdlib>
#include <cstring>

__device__ __noinline__ void put(int* data, long index) {
  data[index] = 1;  // @store
}

namespace grid {
template <typename T>
__global__ void scatter(T* data, long index) {
  put(data, index);  // @call
  data[0] = 2;
}
}  // namespace grid

__global__ void fill(int* data, long index) { data[index] = 0; }

void scatter_at(int* data, long index) {
  grid::scatter<<<1, 1>>>(data, index);  // @helper
}

int main(int count, char** words) {
  const auto is = [&](const char* mode) { return count > 1 && std::strcmp(words[1], mode) == 0; };
  int* data = nullptr;
  cudaStream_t other = nullptr;
  if (cudaSetDevice(0) != cudaSuccess) std::puts(cudaGetErrorName(cudaGetLastError()));
  cudaMalloc(&data, 64);
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  for (int i = 0; i < 10; ++i) fill<<<1, 1>>>(data, 0);
  cudaDeviceSynchronize();
  fill<<<1, 1, 0, other>>>(data, 1);  // @before
  if (!is("several")) cudaStreamSynchronize(other);
  grid::scatter<<<1, 1>>>(data, is("healthy") ? 1 : 1L << 40);  // @bad
  if (is("helper")) {
    scatter_at(data, 1);  // @first
    scatter_at(data, 2);  // @second
  }
  for (int i = 0; is("many") && i < 5000; ++i) fill<<<1, 1>>>(data, 0);
  if (is("free")) return cudaFree(data) != cudaSuccess;
  if (is("reset") && cudaDeviceSynchronize() != cudaSuccess) {
    cudaDeviceReset();
    if (cudaDeviceSynchronize() == cudaSuccess) std::abort();
  }
  const cudaError_t error = cudaDeviceSynchronize();  // @wait
  std::printf("%s\n", cudaGetErrorName(error));
  return error != cudaSuccess && !is("careless") ? 1 : 0;
}
