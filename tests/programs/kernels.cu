extern "C" __global__ void scale(float* x) {
  x[threadIdx.x] *= 2;  // @scale
}

extern "C" __global__ void shift(float* x) {
  x[threadIdx.x] += 2;  // @shift
}
