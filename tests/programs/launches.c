// An OpenCL program. The first argument is how it goes, and the second how many launches it makes.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <sonde/sonde.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char* source =
    "kernel void bump(global int* v) { v[get_global_id(0)] += 1; }"
    "kernel void spin(global volatile int* v) { while (v[0] >= 0) {} }";
static cl_context context;
static cl_device_id device;
static cl_program program;
static int* volatile nowhere;
static long count;
static const char* way;

static void launch(cl_command_queue queue, const char* name, cl_mem buffer, long times) {
  const size_t size = 4;
  cl_kernel kernel = clCreateKernel(program, name, 0);
  clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void*)&buffer);
  for (long i = 0; i < times; ++i) {
    clEnqueueNDRangeKernel(queue, kernel, 1, 0, &size, 0, 0, 0, 0);
    if (!strcmp(way, "drained") && i % 100 == 0) clFinish(queue);
    if (!strcmp(way, "paced") && clFinish(queue) == 0) usleep(20000);
  }
  if (clEnqueueNDRangeKernel(queue, kernel, 9, 0, &size, 0, 0, 0, 0) == CL_SUCCESS) exit(3);
}

static void* work(void* unused) {
  int values[256] = {0};
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, 0, 0);
  cl_mem buffer = clCreateBuffer(context, 0, sizeof values, 0, 0);
  sonde_range_push("step");
  clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof values, values, 0, 0, 0);
  launch(queue, "bump", buffer, count);
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 16, values, 0, 0, 0);
  sonde_range_pop();
  printf("%d\n", values[3]);
  fflush(stdout);
  if (strcmp(way, "hang") != 0 && strcmp(way, "kill") != 0 && strcmp(way, "crash") != 0)
    return unused;
  launch(queue, "spin", buffer, 1);
  launch(queue, "bump", buffer, 2);
  clFlush(queue);
  usleep(200000);
  for (int i = 0; i < 50000; ++i) sonde_mark("poll");
  if (!strcmp(way, "kill")) raise(SIGKILL);
  if (!strcmp(way, "crash")) *nowhere = 1;
  clFinish(queue);
  return unused;
}

int main(int argc, char** argv) {
  cl_platform_id platform = 0;
  pthread_t thread = 0;
  way = argv[1];
  count = strtol(argv[argc - 1], 0, 10);
  sonde_range_push("main");
  if (!strcmp(way, "family") && fork() > 0) wait(0);
  clGetPlatformIDs(1, &platform, 0);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, 0);
  context = clCreateContext(0, 1, &device, 0, 0, 0);
  program = clCreateProgramWithSource(context, 1, &source, 0, 0);
  clBuildProgram(program, 0, 0, 0, 0, 0);
  if (!strcmp(way, "family")) pthread_create(&thread, 0, work, 0);
  work(0);
  if (thread) pthread_join(thread, 0);
  sonde_range_pop();
  return 0;
}
