// What CUDA's driver loads through CUDA_INJECTION64_PATH. Calls come from CUPTI's callbacks, as
// they are made. The times of kernels and copies come later, in its buffers of activity records.
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "agent/files.h"
#include "agent/launches/feed.h"
#include "agent/tracing/cupti_library.h"
#include "record/format.h"

namespace sonde::tracing {
namespace {

// By CUPTI's correlation id.
struct Launch {
  uint32_t correlation;
  int32_t tid;
  uint64_t call;
  int64_t time_ns;
  Event* kernel;    // Until it is reported.
  bool is_awaited;  // A kernel or a graph, until the first report.
};
std::array<Launch, size_t{1} << 17> launches;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
std::atomic<int> captures;  // A launch that is captured into a graph does not run.
std::atomic<int> awaited_launches;
std::atomic<int> quiet_ticks;  // Since the last report, or since none was awaited.
int owner = 0;
bool has_counters = false;
CUpti_SubscriberHandle subscriber = nullptr;
std::atomic<bool> has_yielded;

constexpr std::array kActivities = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                    CUPTI_ACTIVITY_KIND_MEMSET};

// Both are null without the recorder of launches.
agent::launches::EnterCall* enter_call = nullptr;
agent::launches::LeaveCall* leave_call = nullptr;

// The runtime calls the driver, and only the outermost call is recorded.
thread_local int depth = 0;
thread_local Event* current = nullptr;

bool has(std::string_view name, std::string_view part) {
  return name.find(part) != std::string_view::npos;
}

bool is_device_wait(std::string_view name) {
  return name.starts_with("cudaDeviceSynchronize") || name.starts_with("cuCtxSynchronize");
}

// Such a kernel waits for its peers, which do not run again when it is replayed.
bool communicates(const char* kernel) {
  constexpr std::array kParts = {"nccl",       "nvshmem",   "deep_ep",        "cross_device_reduce",
                                 "all_reduce", "allreduce", "all_gather",     "allgather",
                                 "all_to_all", "alltoall",  "reduce_scatter", "barrier_kernel"};
  return kernel != nullptr && std::ranges::any_of(kParts, [&](const char* part) {
           return strcasestr(kernel, part) != nullptr;
         });
}

void set_awaited(Launch& launch, bool is_awaited) {
  awaited_launches += static_cast<int>(is_awaited) - static_cast<int>(launch.is_awaited);
  launch.is_awaited = is_awaited;
}

void remember(const CUpti_CallbackData& data) {
  const std::string_view name = data.functionName;
  const bool is_launch = has(name, "Launch") && has(name, "Kernel");
  Event* kernel = depth > 1 || !is_launch || captures > 0
                      ? nullptr
                      : add({.call = current->id,
                             .start_ns = current->start_ns,
                             .name = data.symbolName != nullptr ? text_id(data.symbolName) : 0,
                             .device = device_of(data.context),
                             .state = State::unflushed,
                             .kind = Kind::kernel});
  pthread_mutex_lock(&mutex);
  Launch& launch = launches[data.correlationId % launches.size()];
  if (launch.correlation != data.correlationId) {
    close(launch.kernel, State::untimed);
    set_awaited(launch, false);
    launch = {data.correlationId, current->tid, current->id, current->start_ns, nullptr, false};
  }
  if (kernel != nullptr || (has(name, "GraphLaunch") && captures == 0)) set_awaited(launch, true);
  if (kernel != nullptr) launch.kernel = kernel;
  pthread_mutex_unlock(&mutex);
}

// With the kernel's event, which is then the caller's.
Launch take_launch(uint32_t correlation) {
  pthread_mutex_lock(&mutex);
  Launch& known = launches[correlation % launches.size()];
  const Launch launch = known.correlation == correlation ? known : Launch{};
  if (known.correlation == correlation) {
    known.kernel = nullptr;
    set_awaited(known, false);
  }
  pthread_mutex_unlock(&mutex);
  return launch;
}

void leave(const CUpti_CallbackData& data) {
  const std::string_view name = data.functionName;
  const bool has_worked =
      data.functionReturnValue != nullptr && *static_cast<int*>(data.functionReturnValue) == 0;
  if (has(name, "StreamBeginCapture") && has_worked) ++captures;
  if (has(name, "StreamEndCapture") && captures > 0) --captures;
  if (current == nullptr) return;
  if (!has_worked && has(name, "Launch")) discard(take_launch(data.correlationId).kernel);
  if (has_worked && is_device_wait(name))
    header()->synchronized_ns[device_of(data.context)] = current->start_ns;
  end_call(current);
  current = nullptr;
}

void tell_launch_recorder(const CUpti_CallbackData& data) {
  using agent::launches::SeenCall;
  static thread_local SeenCall call = {};
  static thread_local uint64_t ticket = 0;
  if (data.callbackSite == CUPTI_API_EXIT) {
    if (data.functionReturnValue != nullptr)
      leave_call(call, ticket, *static_cast<int*>(data.functionReturnValue));
    return;
  }
  const std::string_view name = data.functionName;
  const bool is_kernel = has(name, "Launch") && has(name, "Kernel");
  call = {data.functionName, is_kernel ? data.symbolName : nullptr, -1,
          (is_kernel || has(name, "GraphLaunch")) && captures == 0 ? SeenCall::launch
          : is_device_wait(name)                                   ? SeenCall::device_wait
                                                                   : SeenCall::other};
  if (call.kind != SeenCall::other) call.device = static_cast<int16_t>(device_of(data.context));
  ticket = enter_call(call);
}

void on_call(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId /*id*/,
             const void* info) {
  const auto& data = *static_cast<const CUpti_CallbackData*>(info);
  const std::string_view name = data.functionName;
  // Only in the driver's call is there sure to be a context.
  const bool is_counted = has_counters && domain == CUPTI_CB_DOMAIN_DRIVER_API &&
                          has(name, "Launch") && has(name, "Kernel");
  if (leave_call != nullptr && depth == (data.callbackSite == CUPTI_API_EXIT ? 1 : 0))
    tell_launch_recorder(data);
  if (data.callbackSite == CUPTI_API_EXIT) {
    if (is_counted && current != nullptr) stop_counting(data, *current);
    if (depth == 1) leave(data);
    if (depth > 0) --depth;
    return;
  }
  if (++depth == 1) current = begin_call(text_id(data.functionName));
  if (current != nullptr && (has(name, "Launch") || has(name, "Memcpy") || has(name, "Memset")))
    remember(data);
  if (is_counted && current != nullptr && captures == 0 && !communicates(data.symbolName))
    start_counting(data);
}

template <typename Record>
void add_work(const Record& activity, Event work) {
  const Launch launch = take_launch(activity.correlationId);
  const bool is_complete = activity.end != 0;
  // CUPTI's conversion of the device's clock is not exact.
  const int64_t shift = std::max<int64_t>(0, launch.time_ns - static_cast<int64_t>(activity.start));
  work.call = launch.call;
  work.tid = launch.tid;
  work.start_ns = static_cast<int64_t>(activity.start) + shift;
  work.end_ns = static_cast<int64_t>(activity.end) + shift;
  work.device = activity.deviceId;
  work.stream = activity.streamId;
  work.state = is_complete ? State::done : State::open;
  if (add(work) != nullptr) return discard(launch.kernel);
  close(launch.kernel, State::untimed);
}

Direction direction_of(uint8_t kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN: return Direction::none;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA: return Direction::to_device;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH: return Direction::to_host;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH: return Direction::on_host;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: return Direction::to_peer;
    default: return Direction::on_device;
  }
}

template <typename Record>
void add_copy(const Record& copy, Direction direction) {
  add_work(copy,
           {.value = static_cast<int64_t>(copy.bytes), .direction = direction, .kind = Kind::copy});
}

void add_kernel(const CUpti_ActivityKernel9& kernel) {
  std::array<char, 256> details = {};
  snprintf(details.data(), details.size(),
           R"({"grid":[%d,%d,%d],"block":[%d,%d,%d],"registers":%d,"shared bytes":%d})",
           kernel.gridX, kernel.gridY, kernel.gridZ, kernel.blockX, kernel.blockY, kernel.blockZ,
           kernel.registersPerThread, kernel.staticSharedMemory + kernel.dynamicSharedMemory);
  add_work(kernel, {.name = kernel.name != nullptr ? text_id(kernel.name) : 0,
                    .details = text_id(details.data()),
                    .kind = Kind::kernel});
}

// Later versions of these records have the same fields at the same offsets.
void decode(const CUpti_Activity* activity) {
  const auto* copy = reinterpret_cast<const CUpti_ActivityMemcpy5*>(activity);
  switch (activity->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return add_kernel(*reinterpret_cast<const CUpti_ActivityKernel9*>(activity));
    case CUPTI_ACTIVITY_KIND_MEMCPY: return add_copy(*copy, direction_of(copy->copyKind));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return add_copy(*reinterpret_cast<const CUpti_ActivityMemcpyPtoP4*>(activity),
                      Direction::to_peer);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return add_copy(*reinterpret_cast<const CUpti_ActivityMemset4*>(activity), Direction::fill);
    default: return;
  }
}

// Small, since one unfinished kernel holds back all the records in its buffer.
void on_buffer_needed(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = size_t{64} << 10;
  *buffer = static_cast<uint8_t*>(malloc(*size));
  *most_records = 0;
}

void on_buffer_full(CUcontext context, uint32_t stream, uint8_t* buffer, size_t /*size*/,
                    size_t used) {
  for (CUpti_Activity* activity = nullptr;
       CUPTI(cuptiActivityGetNextRecord, buffer, used, &activity) == CUPTI_SUCCESS;)
    decode(activity);
  quiet_ticks = 0;
  size_t dropped = 0;
  CUPTI(cuptiActivityGetNumDroppedRecords, context, stream, &dropped);
  if (dropped > 0 && header() != nullptr) std::atomic_ref(header()->lost) += dropped;
  free(buffer);
}

bool is_job_ending() {
  for (const char* claim : {"/claim-timeout", "/claim-failure"}) {
    FixedText<4096> path;
    if (access((path << getenv(record::kFolderVariable) << claim).c_str(), F_OK) == 0) return true;
  }
  return false;
}

// A forced flush tells which kernels are unfinished, but gives up their times. So it is the last.
std::atomic<bool> has_flushed_all;
pthread_mutex_t flushing = PTHREAD_MUTEX_INITIALIZER;

void flush(bool is_last) {
  if (getpid() != owner) return;
  pthread_mutex_lock(&flushing);
  if (!has_flushed_all)
    CUPTI(cuptiActivityFlushAll,
          is_last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : CUPTI_ACTIVITY_FLAG_NONE);
  if (is_last) has_flushed_all = true;
  pthread_mutex_unlock(&flushing);
}

void* flush_often(void* /*unused*/) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  // The run folder is often on a shared file system. It is asked only while the device seems stuck.
  constexpr int kTicksOfLook = 3;
  while (!has_flushed_all && usleep(100'000) <= 0) {
    if (awaited_launches == 0) quiet_ticks = 0;
    flush(++quiet_ticks % kTicksOfLook == 0 && is_job_ending());
  }
  return nullptr;
}

// CUPTI has one place for records, which the last to ask for it gets.
void finish() {
  const bool was_flushed = has_flushed_all;
  flush(true);
  if (was_flushed || getpid() != owner || header() == nullptr || header()->lost > 0 ||
      header()->problem != 0)
    return;
  pthread_mutex_lock(&mutex);
  const bool lacks_kernels =
      awaited_launches > 0 &&
      std::ranges::any_of(launches, [](const Launch& one) { return one.kernel != nullptr; });
  pthread_mutex_unlock(&mutex);
  if (lacks_kernels) {
    header()->problem = text_id(
        "CUPTI never reported some kernels; a profiler in the job, such as PyTorch's, takes their "
        "records");
  }
}

// The callback cannot be taken back, so another tool gets from it the clock that is CUPTI's own.
uint64_t timestamp() { return now(has_yielded ? CLOCK_REALTIME : CLOCK_MONOTONIC); }

// Returns what went wrong.
const char* start() {
  cupti_library = load_cupti();
  if (cupti_library == nullptr)
    return "CUDA is not traced: put libcupti's folder on LD_LIBRARY_PATH";
  has_counters = getenv(record::kCountersVariable) != nullptr;
  enter_call =
      reinterpret_cast<decltype(enter_call)>(dlsym(RTLD_DEFAULT, agent::launches::kEnterCall));
  leave_call =
      reinterpret_cast<decltype(leave_call)>(dlsym(RTLD_DEFAULT, agent::launches::kLeaveCall));
  dlerror();
  if (CUPTI(cuptiSubscribe, &subscriber, on_call, nullptr) != CUPTI_SUCCESS)
    return "CUDA is not traced: another tool is using CUPTI, or it does not fit the driver";
  CUPTI(cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
  CUPTI(cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
  bool works =
      CUPTI(cuptiActivityRegisterTimestampCallback, timestamp) == CUPTI_SUCCESS &&
      CUPTI(cuptiActivityRegisterCallbacks, on_buffer_needed, on_buffer_full) == CUPTI_SUCCESS;
  for (const CUpti_ActivityKind kind : kActivities) {
    works = works && CUPTI(cuptiActivityEnable, kind) == CUPTI_SUCCESS;
  }
  if (!works) return "CUDA's kernels are not timed: CUPTI refused to record them";
  owner = getpid();
  atexit(finish);
  if (pthread_t thread = {}; pthread_create(&thread, nullptr, flush_often, nullptr) == 0)
    pthread_detach(thread);
  return nullptr;
}

}  // namespace

// Called before a profiler in the job asks CUPTI for anything.
extern "C" [[gnu::visibility("default")]] void sonde_cupti_yield() {
  static std::atomic<bool> is_asked;
  if (getpid() != owner || is_asked.exchange(true)) return;
  for (const CUpti_ActivityKind kind : kActivities) CUPTI(cuptiActivityDisable, kind);
  flush(true);
  CUPTI(cuptiUnsubscribe, subscriber);
  has_yielded = true;
  if (header() != nullptr) {
    header()->problem =
        text_id("CUDA was traced only until a profiler in the job, such as PyTorch's, took CUPTI");
  }
}

extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  const char* problem = is_traced() && cupti_library == nullptr ? start() : nullptr;
  if (problem != nullptr && header() != nullptr) header()->problem = text_id(problem);
  return 1;
}

}  // namespace sonde::tracing
