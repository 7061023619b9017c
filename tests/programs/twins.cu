// Compiled twice, as CUDA or as HIP, with two values of LAUNCH: two kernels of one name.
#ifdef __HIP__
#define __global__ __attribute__((global))
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
#endif

static __global__ void fill(float* x) { x[0] = 1; }

const void* LAUNCH() { return reinterpret_cast<const void*>(fill); }
