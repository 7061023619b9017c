// Stands in for libcupti, and plays a job's calls and activity records.
#include <cupti.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <mutex>
#include <string_view>
#include <vector>

namespace {

#if CUPTI_API_VERSION >= 130000
using Kernel = CUpti_ActivityKernel10;
using Copy = CUpti_ActivityMemcpy6;
#else
using Kernel = CUpti_ActivityKernel9;
using Copy = CUpti_ActivityMemcpy5;
#endif

union Record {
  Kernel kernel;
  Copy copy;
};

CUpti_CallbackFunc on_call;
CUpti_BuffersCallbackRequestFunc on_buffer_needed;
CUpti_BuffersCallbackCompleteFunc on_buffer_full;
CUpti_TimestampCallbackFunc now;
std::mutex mutex;
std::vector<Record> records;
bool has_incomplete = false;
uint32_t correlation = 0;

// The driver's call is inside the runtime's.
void call(const char* name, const char* symbol = nullptr, int result = 0) {
  CUpti_CallbackData data = {CUPTI_API_ENTER, name, nullptr, &result, symbol};
  data.correlationId = ++correlation;
  CUpti_CallbackData inner = data;
  inner.functionName = symbol != nullptr ? "cuLaunchKernel" : "cuInner";
  on_call(nullptr, CUPTI_CB_DOMAIN_RUNTIME_API, 1, &data);
  on_call(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, 1, &inner);
  data.callbackSite = inner.callbackSite = CUPTI_API_EXIT;
  on_call(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, 1, &inner);
  on_call(nullptr, CUPTI_CB_DOMAIN_RUNTIME_API, 1, &data);
}

void launch(const char* name, uint64_t duration) {
  call("cudaLaunchKernel", name);
  Kernel kernel = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
  kernel.start = duration > 0 ? now() : 0;
  kernel.end = kernel.start + duration;
  kernel.streamId = 7;
  kernel.gridX = 12;
  kernel.correlationId = correlation;
  kernel.name = name;
  const std::lock_guard lock(mutex);
  records.push_back({kernel});
  has_incomplete |= duration == 0;
}

void copy_to_host(uint64_t bytes) {
  call("cudaMemcpy");
  Copy copy = {CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH};
  copy.bytes = bytes;
  copy.start = now();
  copy.end = copy.start + 2000;
  copy.correlationId = correlation;
  const std::lock_guard lock(mutex);
  records.push_back({.copy = copy});
}

}  // namespace

extern "C" void play(const char* text) {
  const std::string_view way = text;
  if (way == "displaced") return call("cudaLaunchKernel", "another's");
  if (way == "profiled") {
    launch("_Z5scalePf", 5000);
    CUpti_SubscriberHandle own = nullptr;
    if (cuptiSubscribe(&own, nullptr, nullptr) != CUPTI_SUCCESS || now() < uint64_t{1} << 60)
      _exit(3);
    return;
  }
  if (way == "fault") {
    launch("_Z4fillPf", 5000);
    call("cudaDeviceSynchronize");
    launch("_Z5scalePf", 5000);
    call("cudaDeviceSynchronize", nullptr, 700);
    _exit(1);
  }
  if (way == "collective") {
    launch("_Z40ncclDevKernel_AllReduce_Sum_bf16_RING_LL", 5000);
    return launch("_Z5scalePf", 5000);
  }
  {
    const std::lock_guard lock(mutex);
    has_incomplete = way == "kill" || way == "hang";
  }
  launch("_Z5scalePf", 5000);
  call("cudaLaunchKernel", "refused", 9);
  call("cudaStreamBeginCapture");
  call("cudaLaunchKernel", "captured");
  call("cudaStreamEndCapture");
  copy_to_host(4096);
  call("cudaDeviceSynchronize");
  if (way == "idle") sleep(1);
  if (way == "whole" || way == "idle") return;
  launch("stuck", 0);
  if (way == "kill") raise(SIGKILL);
  sleep(600);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*subscriber*/, CUpti_CallbackFunc callback,
                           void* /*userdata*/) {
  if (on_call != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  on_call = callback;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*subscriber*/) {
  on_call = nullptr;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind /*kind*/) { return CUPTI_SUCCESS; }

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  now = clock;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc needed,
                                           CUpti_BuffersCallbackCompleteFunc full) {
  on_buffer_needed = needed;
  on_buffer_full = full;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  const std::lock_guard lock(mutex);
  if (records.empty() || (has_incomplete && flag != CUPTI_ACTIVITY_FLAG_FLUSH_FORCED))
    return CUPTI_SUCCESS;
  uint8_t* buffer = nullptr;
  size_t size = 0;
  size_t most = 0;
  on_buffer_needed(&buffer, &size, &most);
  std::memcpy(buffer, records.data(), records.size() * sizeof(Record));
  on_buffer_full(nullptr, 0, buffer, size, records.size() * sizeof(Record));
  records.clear();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t size, CUpti_Activity** record) {
  uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + sizeof(Record);
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < buffer + size ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}
