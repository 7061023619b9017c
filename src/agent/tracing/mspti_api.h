// The little that sonde needs of Ascend's MSPTI, so that it builds without CANN. Its records are
// packed. tests/timeline/mspti_check.cc compares this with the real headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sonde::tracing::mspti {

enum Activity : int32_t {
  kKernel = 2,
  kLaunchCall = 3,
  kFill = 6,
  kCopy = 7,
  kCommunication = 9,
  kAclCall = 10,
};

enum CopyKind : int32_t { kOnHost = 1, kToDevice = 2, kToHost = 3, kOnDevice = 4 };

// Times are on the wall clock.
struct [[gnu::packed]] Call {
  Activity kind;
  uint64_t start_ns;
  uint64_t end_ns;
  uint32_t pid;
  uint32_t tid;
  uint64_t correlation;
  const char* name;
};

struct [[gnu::packed]] Kernel {
  Activity kind;
  uint64_t start_ns;
  uint64_t end_ns;
  uint32_t device;
  uint32_t stream;
  uint64_t correlation;
  const char* core_type;
  const char* name;
};

// A fill has its value in place of the kind.
struct [[gnu::packed]] Copy {
  Activity kind;
  CopyKind copy_kind;
  uint64_t bytes;
  uint64_t start_ns;
  uint64_t end_ns;
  uint32_t device;
  uint32_t stream;
  uint64_t correlation;
};

struct [[gnu::packed]] Communication {
  Activity kind;
  int32_t datatype;
  uint64_t count;
  uint32_t device;
  uint32_t stream;
  uint64_t start_ns;
  uint64_t end_ns;
  const char* algorithm;
  const char* name;
  const char* communicator;
  uint64_t correlation;
};

using NeedBuffer = void(uint8_t** buffer, size_t* size, size_t* most_records);
using TakeBuffer = void(uint8_t* buffer, size_t size, size_t used);
using Callback = void(void* data, int32_t domain, uint32_t id, const void* call);

// Each returns 0 if it has worked.
struct Library {
  int (*Subscribe)(void** subscriber, Callback* callback, void* data);
  int (*Unsubscribe)(void* subscriber);
  int (*ActivityRegisterCallbacks)(NeedBuffer* need, TakeBuffer* take);
  int (*ActivityEnable)(Activity kind);
  int (*ActivityDisable)(Activity kind);
  int (*ActivityGetNextRecord)(uint8_t* buffer, size_t used, Activity** record);
  int (*ActivityFlushAll)(uint32_t flags);
};

}  // namespace sonde::tracing::mspti
