// MSPTI is called only on a thread of sonde's, for which the job waits no longer than a limit.
#include "agent/tracing/mspti.h"

#include <dlfcn.h>
#include <pthread.h>

#include <cstdlib>

#include "agent/comm/lock.h"
#include "agent/system.h"
#include "agent/tracing/mspti_api.h"
#include "agent/tracing/ring.h"

namespace sonde::tracing::mspti {
namespace {

// Copies and fills are refused unless the user has preloaded MSPTI.
constexpr std::array kActivities = {kKernel, kLaunchCall, kAclCall, kCommunication, kCopy, kFill};
constexpr int64_t kLongestWait = 5 * agent::kSecond;

enum Stage : uint32_t { kUnstarted, kStarting, kRecording, kFinishing, kOver };
std::atomic<uint32_t> stage;
int owner = 0;
Library library = {};

// A launch is reported before its kernel, which has yet to run.
struct Launch {
  uint64_t correlation;
  uint64_t call;
  int32_t tid;
};
std::array<Launch, size_t{1} << 16> launches;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void complain(const char* problem) {
  if (header() != nullptr) header()->problem = text_id(problem);
}

uint32_t name_id(const char* name) { return name != nullptr ? text_id(name) : 0; }

template <typename Record>
Event* add_timed(const Record& record, Event event) {
  event.start_ns = static_cast<int64_t>(record.start_ns) - header()->epoch_ns;
  event.end_ns = static_cast<int64_t>(record.end_ns) - header()->epoch_ns;
  event.state = State::done;
  return record.start_ns != 0 && record.end_ns >= record.start_ns ? add(event) : nullptr;
}

void add_call(const Call& call) {
  const auto tid = static_cast<int32_t>(call.tid);
  const Event* event =
      add_timed(call, {.name = name_id(call.name), .tid = tid, .kind = Kind::call});
  if (event != nullptr && call.correlation != 0)
    launches[call.correlation % launches.size()] = {call.correlation, event->id, tid};
}

template <typename Record>
void add_work(const Record& record, Event work) {
  if (const Launch& launch = launches[record.correlation % launches.size()];
      launch.correlation == record.correlation) {
    work.call = launch.call;
    work.tid = launch.tid;
  }
  work.device = record.device % record::kMostDevices;
  work.stream = record.stream;
  add_timed(record, work);
}

Direction direction_of(const Copy& copy) {
  if (copy.kind == kFill) return Direction::fill;
  switch (copy.copy_kind) {
    case kOnHost: return Direction::on_host;
    case kToDevice: return Direction::to_device;
    case kToHost: return Direction::to_host;
    case kOnDevice: return Direction::on_device;
    default: return Direction::none;
  }
}

template <typename Record>
void add_kernel(const Record& kernel) {
  add_work(kernel, {.name = name_id(kernel.name), .kind = Kind::kernel});
}

void add_copy(const Copy& copy) {
  add_work(copy, {.value = static_cast<int64_t>(copy.bytes),
                  .direction = direction_of(copy),
                  .kind = Kind::copy});
}

void decode(const Activity* record) {
  switch (*record) {
    case kLaunchCall:
    case kAclCall: return add_call(*reinterpret_cast<const Call*>(record));
    case kKernel: return add_kernel(*reinterpret_cast<const Kernel*>(record));
    case kCommunication: return add_kernel(*reinterpret_cast<const Communication*>(record));
    case kCopy:
    case kFill: return add_copy(*reinterpret_cast<const Copy*>(record));
  }
}

void on_buffer_needed(uint8_t** buffer, size_t* size, size_t* most_records) {
  *size = size_t{2} << 20;  // The least that MSPTI asks for.
  *buffer = static_cast<uint8_t*>(std::malloc(*size));
  *most_records = 0;
}

void on_buffer_full(uint8_t* buffer, size_t /*size*/, size_t used) {
  const agent::comm::Lock lock(mutex);
  for (Activity* record = nullptr; library.ActivityGetNextRecord(buffer, used, &record) == 0;) {
    if (header() != nullptr) decode(record);
  }
  std::free(buffer);
}

bool load(const char* path) {
  void* handle = dlopen(path, RTLD_LAZY);
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    return function != nullptr;
  };
#define SONDE_FIND(name) find(library.name, "mspti" #name)
  const bool is_whole = handle != nullptr && SONDE_FIND(Subscribe) && SONDE_FIND(Unsubscribe) &&
                        SONDE_FIND(ActivityRegisterCallbacks) && SONDE_FIND(ActivityEnable) &&
                        SONDE_FIND(ActivityDisable) && SONDE_FIND(ActivityGetNextRecord) &&
                        SONDE_FIND(ActivityFlushAll);
  if (!is_whole) dlerror();
  return is_whole;
}

bool advance(uint32_t from, uint32_t to) {
  const bool has_moved = stage.compare_exchange_strong(from, to);
  agent::wake_all(stage);
  return has_moved;
}

// False if the time ran out first.
bool await_end_of(uint32_t awaited, int64_t limit_ns) {
  for (const int64_t end = now() + limit_ns; stage == awaited;) {
    const int64_t left = end - now();
    if (left <= 0) return false;
    agent::wait_while(stage, awaited, left);
  }
  return true;
}

void record_until_finished() {
  if (library.ActivityRegisterCallbacks(on_buffer_needed, on_buffer_full) != 0 ||
      library.ActivityEnable(kKernel) != 0)
    return complain("Ascend is not traced: MSPTI refused to record kernels");
  for (const Activity kind : std::span(kActivities).subspan(1)) library.ActivityEnable(kind);
  advance(kStarting, kRecording);
  while (!await_end_of(kRecording, agent::kSecond / 4)) library.ActivityFlushAll(1);
  // Only this fetches the last records from the device.
  for (const Activity kind : kActivities) library.ActivityDisable(kind);
  library.ActivityFlushAll(1);
}

void* serve(void* /*unused*/) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  void* subscriber = nullptr;
  if (library.Subscribe(&subscriber, [](void*, int32_t, uint32_t, const void*) {}, nullptr) == 0) {
    record_until_finished();
    library.Unsubscribe(subscriber);
  } else {
    complain("Ascend is not traced: another profiler is using MSPTI");
  }
  stage = kOver;
  agent::wake_all(stage);
  return nullptr;
}

}  // namespace

void start() {
  const char* path = stage == kUnstarted ? std::getenv(record::kMsptiVariable) : nullptr;
  if (path == nullptr || !is_traced() || !advance(kUnstarted, kStarting)) return;
  owner = agent::own_pid();
  pthread_t thread = {};
  if (!load(path) || pthread_create(&thread, nullptr, serve, nullptr) != 0) {
    stage = kOver;
    return complain("Ascend is not traced: libmspti.so cannot be loaded, or is too old");
  }
  pthread_detach(thread);
  if (!await_end_of(kStarting, kLongestWait) && advance(kStarting, kOver))
    complain("Ascend is not traced: MSPTI did not answer");
  // Behind MSPTI's own static objects, so that this runs before they are destroyed.
  std::atexit(finish);
}

void finish() {
  if (owner == agent::own_pid() && advance(kRecording, kFinishing) &&
      !await_end_of(kFinishing, kLongestWait))
    complain("Ascend's last kernels may be missing: MSPTI did not answer");
}

}  // namespace sonde::tracing::mspti
