// A layer for OpenCL's ICD loader.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <tuple>

#include "agent/files.h"
#include "agent/tracing/opencl_queues.h"

namespace sonde::tracing {
namespace {

cl_icd_dispatch layer;

template <auto kEntry>
uint32_t name_of = 0;

struct ScopedCall {
  explicit ScopedCall(uint32_t name) : event(begin_call(name)) {}
  ~ScopedCall() { end_call(event); }
  Event* event;
};

template <auto kEntry, typename Result, typename... Arguments>
Result timed(Arguments... arguments) {
  const ScopedCall call(name_of<kEntry>);
  return (next.*kEntry)(arguments...);
}

// kDescribe makes the work's event from the arguments, less the queue.
template <auto kEntry, auto kDescribe, typename Result, typename... Arguments>
Result enqueued(cl_command_queue queue, Arguments... arguments) {
  const ScopedCall call(name_of<kEntry>);
  Event* work =
      call.event != nullptr ? launch(*call.event, queue, kDescribe(arguments...)) : nullptr;
  if (work == nullptr) return (next.*kEntry)(queue, arguments...);
  cl_event own = nullptr;
  cl_event*& event = std::get<cl_event*&>(std::tie(arguments...));
  if (event == nullptr) event = &own;
  const Result result = (next.*kEntry)(queue, arguments...);
  // Success is 0, or else a pointer to what was mapped.
  if (std::is_pointer_v<Result> == static_cast<bool>(result)) {
    await(work, *event, now());
  } else {
    discard(work);
  }
  if (own != nullptr) next.clReleaseEvent(own);
  return result;
}

Event kernel_event(cl_kernel kernel, cl_uint dimensions, const size_t* global,
                   const size_t* local) {
  std::array<char, 1024> name;
  if (next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr) !=
      CL_SUCCESS)
    name[0] = '\0';
  FixedText<192> sizes;
  for (const auto& [key, values] : {std::pair("\"global\":[", global), {"\"local\":[", local}}) {
    if (values == nullptr || dimensions == 0) continue;
    sizes << (sizes.view().empty() ? "{" : ",") << key << values[0];
    for (cl_uint i = 1; i < std::min(dimensions, 3U); ++i) sizes << "," << values[i];
    sizes << "]";
  }
  if (!sizes.view().empty()) sizes << "}";
  return {.name = text_id(name.data()), .details = text_id(sizes.view()), .kind = Kind::kernel};
}

Event copy_event(Direction direction, size_t bytes) {
  return {.value = static_cast<int64_t>(bytes), .direction = direction, .kind = Kind::copy};
}

size_t volume(const size_t* region) {
  return region != nullptr ? region[0] * region[1] * region[2] : 0;
}

// Each of these is told where its size is among the arguments.
template <Direction kDirection, size_t kSize>
constexpr auto kLinear =
    [](auto... all) { return copy_event(kDirection, std::get<kSize>(std::tie(all...))); };

template <Direction kDirection, size_t kRegion>
constexpr auto kRectangle =
    [](auto... all) { return copy_event(kDirection, volume(std::get<kRegion>(std::tie(all...)))); };

template <Direction kDirection, size_t kImage, size_t kRegion>
constexpr auto kPixels = [](auto... all) {
  size_t pixel = 0;
  next.clGetImageInfo(std::get<kImage>(std::tie(all...)), CL_IMAGE_ELEMENT_SIZE, sizeof pixel,
                      &pixel, nullptr);
  return copy_event(kDirection, pixel * volume(std::get<kRegion>(std::tie(all...))));
};

constexpr auto kRange = [](cl_kernel kernel, cl_uint dimensions, const size_t* /*offset*/,
                           const size_t* global, const size_t* local,
                           auto...) { return kernel_event(kernel, dimensions, global, local); };
constexpr auto kTask = [](cl_kernel kernel, auto...) {
  return kernel_event(kernel, 0, nullptr, nullptr);
};

cl_command_queue create_queue(cl_context context, cl_device_id device,
                              cl_command_queue_properties properties, cl_int* error) {
  const ScopedCall call(name_of<&cl_icd_dispatch::clCreateCommandQueue>);
  cl_command_queue queue =
      next.clCreateCommandQueue(context, device, properties | CL_QUEUE_PROFILING_ENABLE, error);
  add_queue(queue, device);
  return queue;
}

cl_command_queue create_queue_with(cl_context context, cl_device_id device,
                                   const cl_queue_properties* given, cl_int* error) {
  const ScopedCall call(name_of<&cl_icd_dispatch::clCreateCommandQueueWithProperties>);
  std::array<cl_queue_properties, 65> properties = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE};
  for (size_t size = 2; given != nullptr && *given != 0 && size + 2 < properties.size();
       given += 2) {
    if (given[0] == CL_QUEUE_PROPERTIES) {
      properties[1] |= given[1];
    } else {
      properties[size++] = given[0];
      properties[size++] = given[1];
    }
  }
  cl_command_queue queue =
      next.clCreateCommandQueueWithProperties(context, device, properties.data(), error);
  add_queue(queue, device);
  return queue;
}

template <auto kEntry, typename Function>
void install(const char* name, Function function) {
  name_of<kEntry> = text_id(name);
  if (next.*kEntry != nullptr) layer.*kEntry = function;
}

#define ENTRY(name) &cl_icd_dispatch::cl##name
#define REPLACE(name, ...) install<ENTRY(name), decltype(layer.cl##name)>("cl" #name, __VA_ARGS__)
#define TIME(name) REPLACE(name, timed<ENTRY(name)>)
#define ENQUEUE(name, ...) REPLACE(Enqueue##name, enqueued<ENTRY(Enqueue##name), __VA_ARGS__>)

void install_work() {
  using enum Direction;
  REPLACE(CreateCommandQueue, create_queue);
  REPLACE(CreateCommandQueueWithProperties, create_queue_with);
  ENQUEUE(NDRangeKernel, kRange);
  ENQUEUE(Task, kTask);
  ENQUEUE(ReadBuffer, kLinear<to_host, 3>);
  ENQUEUE(WriteBuffer, kLinear<to_device, 3>);
  ENQUEUE(CopyBuffer, kLinear<on_device, 4>);
  ENQUEUE(FillBuffer, kLinear<fill, 4>);
  ENQUEUE(MapBuffer, kLinear<none, 4>);
  ENQUEUE(SVMMemcpy, kLinear<none, 3>);
  ENQUEUE(SVMMemFill, kLinear<fill, 3>);
  ENQUEUE(ReadBufferRect, kRectangle<to_host, 4>);
  ENQUEUE(WriteBufferRect, kRectangle<to_device, 4>);
  ENQUEUE(CopyBufferRect, kRectangle<on_device, 4>);
  ENQUEUE(ReadImage, kPixels<to_host, 0, 3>);
  ENQUEUE(WriteImage, kPixels<to_device, 0, 3>);
  ENQUEUE(CopyImage, kPixels<on_device, 0, 4>);
  ENQUEUE(CopyImageToBuffer, kPixels<on_device, 0, 3>);
  ENQUEUE(CopyBufferToImage, kPixels<on_device, 1, 4>);
  ENQUEUE(FillImage, kPixels<fill, 0, 3>);
}

// Queries, and the counting of references to events, pass by: they would outnumber all the rest.
void install_calls() {
  // clang-format off
  TIME(GetPlatformIDs); TIME(GetDeviceIDs); TIME(CreateSubDevices); TIME(CreateContext);
  TIME(CreateContextFromType); TIME(ReleaseContext); TIME(ReleaseCommandQueue); TIME(CreateBuffer);
  TIME(CreateBufferWithProperties); TIME(CreateSubBuffer); TIME(CreateImage); TIME(CreateImage2D);
  TIME(CreateImage3D); TIME(CreateImageWithProperties); TIME(CreatePipe); TIME(ReleaseMemObject);
  TIME(CreateSampler); TIME(CreateSamplerWithProperties); TIME(SVMAlloc); TIME(SVMFree);
  TIME(CreateProgramWithSource); TIME(CreateProgramWithBinary); TIME(CreateProgramWithIL);
  TIME(CreateProgramWithBuiltInKernels); TIME(BuildProgram); TIME(CompileProgram);
  TIME(LinkProgram); TIME(GetProgramInfo); TIME(ReleaseProgram); TIME(CreateKernel);
  TIME(CreateKernelsInProgram); TIME(CloneKernel); TIME(ReleaseKernel); TIME(SetKernelArg);
  TIME(SetKernelArgSVMPointer); TIME(CreateUserEvent); TIME(SetUserEventStatus);
  TIME(WaitForEvents); TIME(Flush); TIME(Finish); TIME(EnqueueMapImage);
  TIME(EnqueueUnmapMemObject); TIME(EnqueueNativeKernel); TIME(EnqueueMigrateMemObjects);
  TIME(EnqueueMarker); TIME(EnqueueMarkerWithWaitList); TIME(EnqueueBarrier);
  TIME(EnqueueBarrierWithWaitList); TIME(EnqueueWaitForEvents); TIME(EnqueueSVMFree);
  TIME(EnqueueSVMMap); TIME(EnqueueSVMUnmap); TIME(EnqueueSVMMigrateMem);
  // clang-format on
}

}  // namespace
}  // namespace sonde::tracing

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void* value, size_t* size_needed) {
  return sonde::agent::describe_layer(name, size, value, size_needed);
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch* target, cl_uint* own_count,
                   const cl_icd_dispatch** own) {
  using namespace sonde::tracing;
  *own_count = sonde::agent::copy_dispatch(count, target, next);
  *own = &layer;
  layer = next;
  if (is_traced()) {
    install_work();
    install_calls();
  }
  return CL_SUCCESS;
}
