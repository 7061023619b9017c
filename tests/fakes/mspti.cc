// Stands in for libmspti, and for the ACL whose calls it sees. FAKE_MSPTI names a call that fails,
// or with "hang:" before it, one that never returns.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "agent/tracing/mspti_api.h"

using namespace sonde::tracing::mspti;

namespace {

constexpr size_t kStride = 80;

NeedBuffer* need_buffer = nullptr;
TakeBuffer* take_buffer = nullptr;
std::mutex mutex;
std::set<Activity> enabled;
std::vector<uint8_t> reported;
std::vector<uint8_t> on_device;  // Until recording is disabled.
bool knows_device = false;

bool fails(const std::string& call) {
  const char* setting = std::getenv("FAKE_MSPTI");
  while (setting != nullptr && setting == "hang:" + call) pause();
  return setting != nullptr && setting == call;
}

template <typename Record>
void report(std::vector<uint8_t>& list, const Record& record) {
  const std::lock_guard lock(mutex);
  if (!knows_device || !enabled.contains(Activity{record.kind})) return;
  list.resize(list.size() + kStride);
  std::memcpy(&list[list.size() - kStride], &record, sizeof record);
}

}  // namespace

extern "C" {

int aclrtSetDevice(int32_t device) {
  knows_device = need_buffer != nullptr;
  return device == 3 ? 0 : 107001;
}

int aclFinalize() {
  const std::lock_guard lock(mutex);
  on_device.clear();
  return 0;
}

void play() {
  const uint64_t now = std::chrono::system_clock::now().time_since_epoch().count();
  const uint32_t tid = gettid();
  const uint64_t correlation = uint64_t{5} << 32;
  report(reported, Call{kLaunchCall, now, now + 100, 0, tid, correlation, "aclnnMatmul"});
  report(reported, Call{kAclCall, now + 200, now + 900, 0, tid, 0, "aclrtSynchronizeStream"});
  report(reported, Copy{kCopy, kToDevice, 4096, now, now + 50, 3, 2, 0});
  report(on_device,
         Kernel{kKernel, now + 300, now + 800, 3, 2, correlation, "AI_CORE", "MatMulV2"});
  report(on_device, Communication{kCommunication, 4, 256, 3, 6, now + 900, now + 2900, "RING",
                                  "hcom_allReduce__503_0_1", "group", 0});
}

int msptiSubscribe(void** /*subscriber*/, Callback* callback, void* /*data*/) {
  return callback == nullptr ? 1 : fails("subscribe") ? 2 : 0;
}

int msptiUnsubscribe(void* /*subscriber*/) { return 0; }

int msptiActivityRegisterCallbacks(NeedBuffer* need, TakeBuffer* take) {
  need_buffer = need;
  take_buffer = take;
  return 0;
}

int msptiActivityEnable(Activity kind) {
  if (fails("enable")) return 999;
  const std::lock_guard lock(mutex);
  enabled.insert(kind);
  return 0;
}

int msptiActivityDisable(Activity kind) {
  if (fails("disable")) return 999;
  const std::lock_guard lock(mutex);
  reported.insert(reported.end(), on_device.begin(), on_device.end());
  on_device.clear();
  enabled.erase(kind);
  return 0;
}

int msptiActivityGetNextRecord(uint8_t* buffer, size_t used, Activity** record) {
  static thread_local size_t at = 0;
  *record = reinterpret_cast<Activity*>(buffer + at);
  at = at < used ? at + kStride : 0;
  return at != 0 ? 0 : 3;
}

int msptiActivityFlushAll(uint32_t /*flags*/) {
  const std::lock_guard lock(mutex);
  uint8_t* buffer = nullptr;
  size_t size = 0;
  size_t most = 0;
  need_buffer(&buffer, &size, &most);
  std::ranges::copy(reported, buffer);
  take_buffer(buffer, size, reported.size());
  reported.clear();
  return 0;
}
}
