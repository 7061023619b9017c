// Prints the nanoseconds that a trivial OpenCL launch takes, with its completion.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

int main() {
  const char* source = "kernel void nothing() {}";
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr);
  cl_kernel kernel = clCreateKernel(program, "nothing", nullptr);
  constexpr int kLaunches = 20000;
  const size_t size = 1;
  std::vector<double> times;
  while (times.size() < 15) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kLaunches; ++i)
      clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &size, nullptr, 0, nullptr, nullptr);
    if (clFinish(queue) != CL_SUCCESS) return 1;
    times.push_back(
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() /
        kLaunches);
  }
  std::ranges::sort(times);
  std::printf("%.0f\n", times[times.size() / 2]);
}
