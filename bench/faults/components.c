// A kernel follows parents to their root, but two nodes are each other's parent.
#include "opencl.h"

static const char kSource[] =
    "kernel void find_root(volatile global int* parent) {\n"
    "  int node = get_global_id(0);\n"
    "  while (parent[node] != node) node = parent[node];\n"
    "}\n";

int main(void) {
  int parents[] = {0, 0, 3, 2};
  size_t count = 4;
  Device device = open_device();
  cl_kernel kernel = make_kernel(device, "find_root", kSource, parents, sizeof parents);
  puts("labelling components");
  fflush(stdout);
  clEnqueueNDRangeKernel(device.queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL);  // @launch
  clFinish(device.queue);                                                              // @launch
}
