// Healthy: a kernel with a vendor's intrinsic does not compile, and the portable one is used.
#include "opencl.h"

static const char kTuned[] = "kernel void twice(global int* x) { x[0] = __vendor_shift(lane); }";
static const char kPortable[] = "kernel void twice(global int* x) { x[0] *= 2; }";

int main(void) {
  int value = 21;
  size_t count = 1;
  Device device = open_device();
  cl_kernel kernel = make_kernel(device, "twice", kTuned, &value, sizeof value);
  if (kernel == NULL) {
    fputs("ERROR: clBuildProgram failed: CL_BUILD_PROGRAM_FAILURE (-11)\n", stderr);
    kernel = make_kernel(device, "twice", kPortable, &value, sizeof value);
  }
  if (clEnqueueNDRangeKernel(device.queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL)) return 1;
  if (clFinish(device.queue) != CL_SUCCESS) return 1;
  puts("finished");
}
