// Setting up OpenCL on the CPU, for the jobs that use it.
#pragma once
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  cl_device_id id;
  cl_context context;
  cl_command_queue queue;
} Device;

static inline Device open_device(void) {
  Device device;
  cl_platform_id platforms[8];
  cl_uint count = 0;
  clGetPlatformIDs(8, platforms, &count);
  for (cl_uint i = 0; i < count && i < 8; ++i) {
    if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device.id, NULL) != 0) continue;
    device.context = clCreateContext(NULL, 1, &device.id, NULL, NULL, NULL);
    device.queue = clCreateCommandQueueWithProperties(device.context, device.id, NULL, NULL);
    return device;
  }
  fputs("no OpenCL device\n", stderr);
  exit(1);
}

// Builds the kernel `name`, whose one argument is a copy of `data`. NULL if it does not compile.
static inline cl_kernel make_kernel(Device device, const char* name, const char* source, void* data,
                                    size_t size) {
  cl_program program = clCreateProgramWithSource(device.context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 1, &device.id, "", NULL, NULL) != CL_SUCCESS) return NULL;
  cl_kernel kernel = clCreateKernel(program, name, NULL);
  cl_mem buffer = clCreateBuffer(device.context, CL_MEM_COPY_HOST_PTR, size, data, NULL);
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  return kernel;
}
