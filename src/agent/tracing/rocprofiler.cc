// What rocprofiler-sdk loads through ROCP_TOOL_LIBRARIES. Its callbacks tell of each kernel and
// copy as it is queued and as it ends, so there is nothing to flush.
#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <utility>

#include "agent/tracing/ring.h"
#include "agent/tracing/rocprofiler_api.h"

namespace sonde::tracing {
namespace {

using namespace rocprofiler;

Calls sdk;
bool has_three_ids = false;
int64_t boot_lead_ns = 0;  // Its clock is CLOCK_BOOTTIME.
std::array<const Agent*, record::kMostDevices> gpus;

// Libraries register far more kernels than a job runs, so a name enters the trace only when used.
constexpr size_t kMostKernels = size_t{1} << 20;
std::array<std::atomic<char*>, kMostKernels> kernel_names;

struct Running {
  uint64_t dispatch;
  Event* kernel;
};
std::array<Running, size_t{1} << 16> running;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

// Only the outermost call is recorded.
thread_local int depth = 0;
thread_local Event* current = nullptr;

void complain(const char* problem) {
  if (header() != nullptr) header()->problem = text_id(problem);
}

int note_gpus(int /*version*/, const Agent** agents, size_t count, void* /*data*/) {
  size_t next = 0;
  for (const Agent* agent : std::span(agents, count)) {
    if (agent->type == kGpu && next < gpus.size()) gpus[next++] = agent;
  }
  return 0;
}

uint32_t device_of(uint64_t agent) {
  for (uint32_t device = 0; device < gpus.size() && gpus[device] != nullptr; ++device) {
    if (gpus[device]->id != agent) continue;
    if (header() != nullptr && header()->device_names[device] == 0 &&
        gpus[device]->product != nullptr)
      header()->device_names[device] = text_id(gpus[device]->product);
    return device;
  }
  return 0;
}

void on_call(const Notice& call) {
  if (call.phase == kEnter && ++depth == 1) {
    const char* name = nullptr;
    sdk.query_callback_tracing_kind_operation_name(call.domain, call.operation, &name, nullptr);
    current = begin_call(name != nullptr ? text_id(name) : 0);
  }
  if (call.phase != kExit || depth == 0) return;
  if (--depth == 0) end_call(std::exchange(current, nullptr));
}

// The symbol is that of the kernel's descriptor.
void remember_name(const Symbol& symbol) {
  if (symbol.kernel >= kMostKernels || symbol.name == nullptr) return;
  std::string_view name = symbol.name;
  if (name.ends_with(".kd")) name.remove_suffix(3);
  if (kernel_names[symbol.kernel] == nullptr)
    kernel_names[symbol.kernel] = strndup(name.data(), name.size());
}

Event* queue_work(Event work) {
  work.call = current != nullptr ? current->id : 0;
  return add(work);
}

// The device's clock is not converted exactly, and work cannot start before it was queued.
void end_work(Event* work, uint64_t start_ns, uint64_t end_ns) {
  if (work == nullptr) return;
  if (start_ns == 0 || end_ns < start_ns) return close(work, State::untimed);
  work->start_ns = std::max(work->start_ns, static_cast<int64_t>(start_ns) - boot_lead_ns);
  work->end_ns = work->start_ns + static_cast<int64_t>(end_ns - start_ns);
  close(work);
}

// The grid is given in blocks, as the source code has it.
uint32_t details_of(const Dispatch& dispatch) {
  const auto blocks = [&](uint32_t Extent::* axis) {
    const uint64_t block = std::max(dispatch.block.*axis, 1U);
    return static_cast<uint32_t>((dispatch.grid.*axis + block - 1) / block);
  };
  std::array<char, 192> text = {};
  snprintf(text.data(), text.size(), R"({"grid":[%u,%u,%u],"block":[%u,%u,%u],"shared bytes":%u})",
           blocks(&Extent::x), blocks(&Extent::y), blocks(&Extent::z), dispatch.block.x,
           dispatch.block.y, dispatch.block.z, dispatch.shared_bytes);
  return text_id(text.data());
}

void begin_kernel(const Dispatch& dispatch) {
  const char* name =
      dispatch.kernel < kMostKernels ? kernel_names[dispatch.kernel].load() : nullptr;
  Event* kernel = queue_work({.name = name != nullptr ? text_id(name) : 0,
                              .details = details_of(dispatch),
                              .stream = static_cast<uint32_t>(dispatch.queue),
                              .device = device_of(dispatch.agent),
                              .kind = Kind::kernel});
  pthread_mutex_lock(&mutex);
  const Running oldest =
      std::exchange(running[dispatch.id % running.size()], {dispatch.id, kernel});
  pthread_mutex_unlock(&mutex);
  close(oldest.kernel, State::untimed);
}

void end_kernel(const Dispatch& dispatch) {
  pthread_mutex_lock(&mutex);
  Running& known = running[dispatch.id % running.size()];
  Event* kernel = known.dispatch == dispatch.id ? std::exchange(known.kernel, nullptr) : nullptr;
  pthread_mutex_unlock(&mutex);
  end_work(kernel, dispatch.start_ns, dispatch.end_ns);
}

Direction direction_of(int operation, const Copy& copy) {
  switch (operation) {
    case kHostToHost: return Direction::on_host;
    case kHostToDevice: return Direction::to_device;
    case kDeviceToHost: return Direction::to_host;
    case kDeviceToDevice:
      return copy.to_agent == copy.from_agent ? Direction::on_device : Direction::to_peer;
    default: return Direction::none;
  }
}

// `kept` lasts from the copy's start to its end, which comes on another thread.
void on_copy(const Notice& notice, const Copy& copy, void*& kept) {
  if (notice.phase == kExit) return end_work(static_cast<Event*>(kept), copy.start_ns, copy.end_ns);
  kept = queue_work(
      {.value = static_cast<int64_t>(copy.bytes),
       .device = device_of(notice.operation == kHostToDevice ? copy.to_agent : copy.from_agent),
       .direction = direction_of(notice.operation, copy),
       .kind = Kind::copy});
}

void on_notice(const Notice& notice, void*& kept) {
  const auto* dispatch = static_cast<const Dispatch*>(notice.payload);
  switch (notice.domain) {
    case kHipRuntime: return on_call(notice);
    case kCopy: return on_copy(notice, *static_cast<const Copy*>(notice.payload), kept);
    case kCodeObject:
      if (notice.operation == kSymbolRegistered && notice.phase == kEnter)
        remember_name(*static_cast<const Symbol*>(notice.payload));
      return;
    case kDispatch:
      if (notice.operation == kEnqueue && notice.phase == kEnter) begin_kernel(*dispatch);
      if (notice.operation == kComplete) end_kernel(*dispatch);
      return;
  }
}

// A record whose domain is not the one asked for has another layout, and its pointer is no pointer.
template <size_t kIds>
void on_record(Record<kIds> record, void** kept, void* domain) {
  static std::atomic<bool> is_foreign;
  if (record.notice.domain != *static_cast<const Domain*>(domain) && !is_foreign.exchange(true))
    complain("HIP is not traced: this rocprofiler-sdk's records are not known to sonde");
  if (!is_foreign) on_notice(record.notice, *kept);
}

// The SDK need not be in the global scope, so it is found by one of its addresses.
bool find_calls(void* address) {
  Dl_info module = {};
  void* library =
      dladdr(address, &module) != 0 ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
  };
#define SONDE_FIND(name) find(sdk.name, "rocprofiler_" #name)
  return library != nullptr && SONDE_FIND(create_context) && SONDE_FIND(start_context) &&
         SONDE_FIND(configure_callback_tracing_service) &&
         SONDE_FIND(query_callback_tracing_kind_operation_name) &&
         SONDE_FIND(query_available_agents);
}

bool subscribe() {
  static std::array domains = {kCodeObject, kHipRuntime, kDispatch, kCopy};
  void* callback =
      has_three_ids ? reinterpret_cast<void*>(on_record<3>) : reinterpret_cast<void*>(on_record<2>);
  uint64_t context = 0;
  return sdk.create_context(&context) == 0 &&
         std::ranges::all_of(domains,
                             [&](Domain& domain) {
                               return sdk.configure_callback_tracing_service(
                                          context, domain, nullptr, 0, callback, &domain) == 0;
                             }) &&
         sdk.start_context(context) == 0;
}

// Services can be configured only here.
int initialize(void* end_early, void* /*data*/) {
  boot_lead_ns = now(CLOCK_BOOTTIME) - now();
  const bool has_calls = find_calls(end_early);
  if (has_calls) sdk.query_available_agents(kFirstAgentVersion, note_gpus, sizeof(Agent), nullptr);
  if (!has_calls || !subscribe()) complain("HIP is not traced: rocprofiler-sdk refused");
  return 0;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] Tool* rocprofiler_configure(
    uint32_t version, const char* /*runtime_version*/, uint32_t /*priority*/, void* /*client*/) {
  constexpr uint32_t kMajor = 10000;
  static Tool tool = {sizeof(Tool), initialize, [](void* /*data*/) {}, nullptr};
  if (!is_traced()) return nullptr;
  if (version / kMajor > 1) {
    complain("HIP is not traced: rocprofiler-sdk is newer than version 1");
    return nullptr;
  }
  has_three_ids = version >= kMajor;
  return &tool;
}

}  // namespace sonde::tracing
