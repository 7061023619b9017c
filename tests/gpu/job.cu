// A CUDA job. With "hang" its last kernel never ends, and with "fault" it faults.
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <vector>

__global__ void scale(float* values) { values[threadIdx.x] *= 2; }  // @store

__global__ void spin(volatile float* values) {
  while (values[0] != 0) {
  }
}

int main(int argc, char** argv) {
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
  const std::string way = argc > 1 ? argv[1] : "";
  if (way == "hang") spin<<<1, 1>>>(device);  // @spin
  if (way == "fault") {
    sleep(3);                              // Until the Xids are watched.
    scale<<<1, 1>>>(device + (1L << 40));  // @launch
  }
  return cudaDeviceSynchronize() != cudaSuccess;
}
