// A layer for OpenCL's ICD loader.
#include "agent/launches/forward.h"
#include "agent/opencl_layer.h"

namespace sonde::agent::launches::opencl {
namespace {

cl_icd_dispatch next;
cl_icd_dispatch layer;

Stream stream_of(cl_command_queue queue) {
  return {Runtime::opencl, stream_key(reinterpret_cast<Word>(queue))};
}

template <typename Value>
Value property_of(cl_command_queue queue, cl_command_queue_info name) {
  Value value = {};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is a pointer.
  next.clGetCommandQueueInfo(queue, name, sizeof value, static_cast<void*>(&value), nullptr);
  return value;
}

bool is_in_order(cl_command_queue queue) {
  return (property_of<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES) &
          CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
}

// A callback for each kernel is cheap only where kernels run in this process.
bool is_on_cpu(cl_command_queue queue) {
  cl_device_type type = 0;
  next.clGetDeviceInfo(property_of<cl_device_id>(queue, CL_QUEUE_DEVICE), CL_DEVICE_TYPE,
                       sizeof type, &type, nullptr);
  return (type & CL_DEVICE_TYPE_CPU) != 0 && next.clSetEventCallback != nullptr;
}

void on_complete(cl_event /*event*/, cl_int status, void* launch) {
  if (status == CL_COMPLETE) return note_finished(reinterpret_cast<Word>(launch));
  note_unwatched(reinterpret_cast<Word>(launch));
}

// enqueue(event) is the call itself.
template <typename Enqueue>
cl_int launch(const char* call, cl_command_queue queue, cl_kernel kernel, cl_event* event,
              const Enqueue& enqueue) {
  std::array<char, 1024> name;
  if (queue == nullptr || kernel == nullptr) return enqueue(event);
  if (next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr) !=
      CL_SUCCESS)
    name[0] = '\0';
  const bool is_watched = is_on_cpu(queue);
  const uint64_t number = note_launch(
      stream_of(queue), label_of(name.data(), call),
      is_watched && is_in_order(queue) ? format::State::watched : format::State::queued);
  cl_event own = nullptr;
  if (is_watched && number != 0 && event == nullptr) event = &own;
  const cl_int result = enqueue(event);
  if (result != CL_SUCCESS) {
    note_finished(number);
  } else if (is_watched && number != 0 &&
             next.clSetEventCallback(*event, CL_COMPLETE, on_complete,
                                     reinterpret_cast<void*>(number)) != CL_SUCCESS) {
    note_unwatched(number);
  }
  if (own != nullptr) next.clReleaseEvent(own);
  return result;
}

cl_int enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t* offset, const size_t* global, const size_t* local, cl_uint count,
                     const cl_event* awaited, cl_event* event) {
  return launch("clEnqueueNDRangeKernel", queue, kernel, event, [&](cl_event* made) {
    return next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count,
                                       awaited, made);
  });
}

cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint count,
                    const cl_event* awaited, cl_event* event) {
  return launch("clEnqueueTask", queue, kernel, event, [&](cl_event* made) {
    return next.clEnqueueTask(queue, kernel, count, awaited, made);
  });
}

// OpenCL has no code for a fault, so one counts only from a wait for a kernel.
void check_wait(const char* call, cl_command_queue queue, cl_int result) {
  if (result != CL_SUCCESS && has_unfinished(stream_of(queue)))
    note_result(stream_of(queue), call, result);
}

cl_int finish(cl_command_queue queue) {
  const uint64_t latest = latest_launch();
  const cl_int result = next.clFinish(queue);
  if (result == CL_SUCCESS) note_drained(stream_of(queue), latest);
  check_wait("clFinish", queue, result);
  return result;
}

cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                   size_t size, void* data, cl_uint count, const cl_event* awaited,
                   cl_event* event) {
  const uint64_t latest = latest_launch();
  const cl_int result =
      next.clEnqueueReadBuffer(queue, buffer, blocks, offset, size, data, count, awaited, event);
  if (blocks == CL_FALSE) return result;
  if (result == CL_SUCCESS && is_in_order(queue)) note_drained(stream_of(queue), latest);
  check_wait("clEnqueueReadBuffer", queue, result);
  return result;
}

}  // namespace
}  // namespace sonde::agent::launches::opencl

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void* value, size_t* size_needed) {
  return sonde::agent::describe_layer(name, size, value, size_needed);
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch* target, cl_uint* own_count,
                   const cl_icd_dispatch** own) {
  using namespace sonde::agent::launches::opencl;
  *own_count = sonde::agent::copy_dispatch(count, target, next);
  *own = &layer;
  layer = next;
  layer.clEnqueueNDRangeKernel = enqueue_range;
  layer.clEnqueueTask = enqueue_task;
  layer.clFinish = finish;
  layer.clEnqueueReadBuffer = read_buffer;
  return CL_SUCCESS;
}
