// Compiles as CUDA and as HIP, with no headers.
#ifdef __HIP__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
#endif

#ifndef LIVE
#define LIVE 1
#endif

__device__ __attribute__((noinline)) float helper(float x) { return x * x; }

namespace grid {
template <int kSize>
__global__ void tile(volatile float* x, int i) {
  __shared__ volatile float part[kSize];
  part[i] = helper(x[0]);  // @tile
  x[1] = part[3];
}
template __global__ void tile<300>(volatile float*, int);
template __global__ void tile<8>(volatile float*, int);
}  // namespace grid

extern "C" __global__ void hungry(volatile float* x) {
  float values[LIVE];
#pragma unroll
  for (int i = 0; i < LIVE; ++i) values[i] = x[i];
#pragma unroll
  for (int i = 0; i < LIVE; ++i) x[i] = values[LIVE - 1 - i];
}
