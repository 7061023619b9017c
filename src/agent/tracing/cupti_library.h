// libcupti, which is loaded at run time. CUPTI(name, arguments...) calls one of its functions.
#pragma once

#include <cupti.h>
#include <dlfcn.h>

#include <atomic>

#include "agent/tracing/ring.h"

namespace sonde::tracing {

inline void* cupti_library = nullptr;

// The job's own if it has loaded one, since two cannot share a process. Else that of its runtime's
// major version, or the newest that the driver can take. Null if there is none.
void* load_cupti();

template <typename Function, typename... Arguments>
CUptiResult call_cupti(std::atomic<void*>& found, const char* name, Arguments... arguments) {
  if (found == nullptr) found = dlsym(cupti_library, name);
  if (found == nullptr) return CUPTI_ERROR_NOT_SUPPORTED;
  return reinterpret_cast<Function*>(found.load())(arguments...);
}
#define CUPTI(name, ...)                                          \
  [&] {                                                           \
    static std::atomic<void*> found;                              \
    return call_cupti<decltype(name)>(found, #name, __VA_ARGS__); \
  }()

inline uint32_t device_of(CUcontext context) {
  uint32_t device = 0;
  CUPTI(cuptiGetDeviceId, context, &device);
  return device % record::kMostDevices;
}

// Around the driver's launch of a kernel, on one thread. `call` is the outermost call under way.
void start_counting(const CUpti_CallbackData& launch);
void stop_counting(const CUpti_CallbackData& launch, const Event& call);

}  // namespace sonde::tracing
