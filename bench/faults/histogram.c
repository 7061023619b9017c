// A kernel takes a marker for missing data as an index.
#include "opencl.h"

static const char kSource[] =
    "kernel void count(global long* cells) {\n"
    "  cells[4 + cells[get_global_id(0)]] += 1;\n"
    "}\n";

int main(void) {
  cl_long cells[8] = {1, 3, 1L << 44, 2};
  size_t count = 4;
  Device device = open_device();
  cl_kernel kernel = make_kernel(device, "count", kSource, cells, sizeof cells);
  puts("counting");
  fflush(stdout);
  clEnqueueNDRangeKernel(device.queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL);
  clFinish(device.queue);
}
