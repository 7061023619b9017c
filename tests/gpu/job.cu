// A CUDA job. With an argument, its last kernel never ends.
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <vector>

__global__ void scale(float* values) { values[threadIdx.x] *= 2; }

__global__ void spin(volatile float* values) {
  while (values[0] != 0) {
  }
}

int main(int argc, char**) {
  std::vector<float> values(256, 1);
  float* device = nullptr;
  cudaMalloc(&device, 1024);
  nvtxRangePushA("step");
  cudaMemcpy(device, values.data(), 1024, cudaMemcpyHostToDevice);
  for (int i = 0; i < 10; ++i) scale<<<1, 256>>>(device);
  cudaMemcpy(values.data(), device, 1024, cudaMemcpyDeviceToHost);
  nvtxRangePop();
  std::printf("%g\n", values[0]);
  std::fflush(stdout);
  if (argc > 1) spin<<<1, 1>>>(device);
  return cudaDeviceSynchronize();
}
