#include "agent/tracing/opencl_queues.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

namespace sonde::tracing {

cl_icd_dispatch next;

namespace {

struct Queue {
  std::atomic<cl_command_queue> handle;
  uint32_t device;
};

struct Device {
  cl_device_id handle;
  uint32_t name;
  alignas(64) std::atomic<int64_t> offset_ns;  // From its clock to ours.
};

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
std::array<Queue, 4096> queues;
std::atomic<size_t> queue_count;
std::array<Device, record::kMostDevices> devices;
alignas(64) std::atomic<uint64_t> awaited;
alignas(64) std::atomic<uint64_t> completed;

// queues.size() if it is not there.
size_t find_queue(cl_command_queue handle) {
  for (size_t i = std::min<size_t>(queue_count, queues.size()); i-- > 0;) {
    if (queues[i].handle == handle) return i;
  }
  return queues.size();
}

uint32_t number_device(cl_device_id handle) {
  uint32_t number = 0;
  while (number + 1 < devices.size() && devices[number].handle != nullptr &&
         devices[number].handle != handle)
    ++number;
  std::array<char, 256> name = {};
  next.clGetDeviceInfo(handle, CL_DEVICE_NAME, name.size() - 1, name.data(), nullptr);
  devices[number].handle = handle;
  devices[number].name = text_id(name.data());
  return number;
}

bool read_time(cl_event event, cl_profiling_info which, int64_t& time) {
  return next.clGetEventProfilingInfo(event, which, sizeof time, &time, nullptr) == CL_SUCCESS;
}

// OpenCL need not offer a host timer. But a command is queued while its call runs, which bounds the
// clocks' offset from both sides. The estimate moves only as far as those bounds force it to.
void complete(cl_event event, cl_int status, void* slot) {
  auto* work = static_cast<Event*>(slot);
  int64_t queued = 0;
  int64_t start = 0;
  int64_t end = 0;
  const bool is_timed = status == CL_COMPLETE &&
                        read_time(event, CL_PROFILING_COMMAND_QUEUED, queued) &&
                        read_time(event, CL_PROFILING_COMMAND_START, start) &&
                        read_time(event, CL_PROFILING_COMMAND_END, end) && start >= queued;
  if (is_timed) {
    std::atomic<int64_t>& known = devices[work->device].offset_ns;
    const int64_t offset = std::clamp(known.load(), work->start_ns - queued, work->end_ns - queued);
    if (offset != known) known = offset;
    work->start_ns = start + offset;
    work->end_ns = end + offset;
  }
  close(work, is_timed ? State::done : status == CL_COMPLETE ? State::untimed : State::failed);
  ++completed;
}

// clFinish may return before the callbacks have run.
[[gnu::destructor]] void await_callbacks() {
  for (int tries = 0; tries < 50 && completed < awaited; ++tries) usleep(1000);
}

}  // namespace

void add_queue(cl_command_queue queue, cl_device_id device) {
  if (queue == nullptr) return;
  pthread_mutex_lock(&mutex);
  size_t number = find_queue(queue);
  if (number == queues.size()) number = queue_count++ % queues.size();
  queues[number].device = number_device(device);
  queues[number].handle = queue;
  pthread_mutex_unlock(&mutex);
}

Event* launch(const Event& call, cl_command_queue queue, Event work) {
  work.call = call.id;
  work.start_ns = call.start_ns;
  work.stream = find_queue(queue);
  work.device = work.stream < queues.size() ? queues[work.stream].device : 0;
  if (uint32_t& name = header()->device_names[work.device]; name == 0)
    name = devices[work.device].name;
  return add(work);
}

void await(Event* work, cl_event event, int64_t returned_ns) {
  work->end_ns = returned_ns;
  ++awaited;
  if (next.clSetEventCallback != nullptr &&
      next.clSetEventCallback(event, CL_COMPLETE, complete, work) == CL_SUCCESS)
    return;
  close(work, State::untimed);
  ++completed;
}

}  // namespace sonde::tracing
