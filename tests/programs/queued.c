// Launches three kernels before it waits. With "store" the second faults, and with "loop" it hangs.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#else
#define MPI_Init(...)
#define MPI_Barrier(...)
#define MPI_Finalize()
#endif

static const char* source =
    "kernel void fill(global long* data, long step) { data[get_global_id(0)] = step; }\n"
    "kernel void scatter(global long* data, long step) {\n"
    "  while (step < 0 && ((volatile global long*)data)[0] != 7) {}\n"
    "  data[step] = 1;\n"
    "}\n";

static cl_command_queue queue;
static cl_program program;
static cl_mem buffer;
static const size_t one = 1;

static cl_kernel prepared(const char* name, cl_long step) {
  cl_kernel kernel = clCreateKernel(program, name, NULL);
  clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
  clSetKernelArg(kernel, 1, sizeof step, &step);
  return kernel;
}

#define LAUNCH(name, step, ...) \
  clEnqueueNDRangeKernel(queue, prepared(name, step), 1, NULL, &one, NULL, __VA_ARGS__, NULL)

int main(int count, char** words) {
  const char* mode = count > 1 ? words[1] : "";
  const cl_long step = strcmp(mode, "store") == 0 ? 1L << 42 : strcmp(mode, "loop") == 0 ? -1 : 1;
  const int is_many = count > 2 && strcmp(words[2], "many") == 0;
  const int is_unordered = count > 2 && strcmp(words[2], "unordered") == 0;
  const cl_queue_properties any_order[] = {CL_QUEUE_PROPERTIES,
                                           CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
  MPI_Init(NULL, NULL);
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  clGetPlatformIDs(1, &platform, NULL);
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL) != CL_SUCCESS) return 2;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue =
      clCreateCommandQueueWithProperties(context, device, is_unordered ? any_order : NULL, NULL);
  program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 1, &device, "", NULL, NULL);
  buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, NULL);
  // More than the record holds.
  for (int i = 0; i < 5000; ++i) LAUNCH("fill", 0, 0, NULL);
  clFinish(queue);
  if (fork() == 0) _exit(0);
  wait(NULL);
  // Nothing runs until all are launched.
  cl_event gate = clCreateUserEvent(context, NULL);
  LAUNCH("scatter", 1, 1, &gate);
  LAUNCH("scatter", step, 0, NULL);  // @bad
  LAUNCH("scatter", 2, 0, NULL);
  LAUNCH("fill", 0, 0, NULL);
  for (int i = 0; is_many && i < 5000; ++i) LAUNCH("fill", 0, 0, NULL);
  if (!is_unordered) clSetUserEventStatus(gate, CL_COMPLETE);
  clFinish(queue);  // @wait
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  puts("done");
  return 0;
}
