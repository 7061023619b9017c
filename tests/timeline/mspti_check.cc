// Compiles only if sonde's declarations agree with MSPTI's headers.
#include <mspti.h>

#include "agent/tracing/mspti_api.h"

using namespace sonde::tracing::mspti;

#define SAME_PLACE(Theirs, theirs, Ours, ours) \
  static_assert(offsetof(msptiActivity##Theirs, theirs) == offsetof(Ours, ours))
#define SAME_TIMES(Theirs, Ours)             \
  SAME_PLACE(Theirs, start, Ours, start_ns); \
  SAME_PLACE(Theirs, end, Ours, end_ns);     \
  SAME_PLACE(Theirs, correlationId, Ours, correlation)
#define SAME_VALUE(theirs, ours) static_assert(static_cast<int>(MSPTI_ACTIVITY_##theirs) == ours)

SAME_TIMES(Api, Call);
SAME_PLACE(Api, pt.threadId, Call, tid);
SAME_PLACE(Api, name, Call, name);

SAME_TIMES(Kernel, Kernel);
SAME_PLACE(Kernel, ds.deviceId, Kernel, device);
SAME_PLACE(Kernel, ds.streamId, Kernel, stream);
SAME_PLACE(Kernel, name, Kernel, name);

SAME_TIMES(Communication, Communication);
SAME_PLACE(Communication, ds.deviceId, Communication, device);
SAME_PLACE(Communication, ds.streamId, Communication, stream);
SAME_PLACE(Communication, name, Communication, name);

SAME_TIMES(Memcpy, Copy);
SAME_PLACE(Memcpy, copyKind, Copy, copy_kind);
SAME_PLACE(Memcpy, bytes, Copy, bytes);
SAME_PLACE(Memcpy, deviceId, Copy, device);
SAME_TIMES(Memset, Copy);
SAME_PLACE(Memset, bytes, Copy, bytes);
SAME_PLACE(Memset, streamId, Copy, stream);

SAME_VALUE(KIND_KERNEL, kKernel);
SAME_VALUE(KIND_API, kLaunchCall);
SAME_VALUE(KIND_ACL_API, kAclCall);
SAME_VALUE(KIND_COMMUNICATION, kCommunication);
SAME_VALUE(KIND_MEMCPY, kCopy);
SAME_VALUE(KIND_MEMSET, kFill);
SAME_VALUE(MEMCPY_KIND_HTOH, kOnHost);
SAME_VALUE(MEMCPY_KIND_HTOD, kToDevice);
SAME_VALUE(MEMCPY_KIND_DTOH, kToHost);
SAME_VALUE(MEMCPY_KIND_DTOD, kOnDevice);
