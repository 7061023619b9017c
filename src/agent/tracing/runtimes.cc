// Preloaded under --trace, for what no runtime has a hook for.
#include <cstdlib>

#include "agent/comm/next_call.h"
#include "agent/tracing/mspti.h"
#include "agent/tracing/ring.h"
#include "agent/wrapping.h"

namespace sonde::tracing {
namespace {

using agent::comm::NextCall;
using agent::comm::Word;

// Stream Computing's runtime calls itself, and its profiler shows those calls too.
template <typename Call>
Word timed(const char* name, const Call& call) {
  Event* event = is_traced() ? begin_call(text_id(name)) : nullptr;
  const Word result = call();
  end_call(event);
  return result;
}

template <void (*kBefore)()>
constexpr auto kAfter = [](const char* /*name*/, const auto& call) {
  kBefore();
  return call();
};

// CUPTI serves one tool, and the job's own comes first.
void yield_cupti() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  void* library = path != nullptr ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  void* yield = library != nullptr ? dlsym(library, "sonde_cupti_yield") : nullptr;
  dlerror();
  if (yield != nullptr) reinterpret_cast<void (*)()>(yield)();
}

}  // namespace

// None takes more words than these, and for none is 1 a success.
#define WRAP(name, around)                                                                         \
  SONDE_EXPORT Word name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i,   \
                         Word j) {                                                                 \
    static constinit NextCall next;                                                                \
    const auto caller = reinterpret_cast<Word>(__builtin_return_address(0));                       \
    auto* function = reinterpret_cast<decltype(&(name))>(next.for_caller(#name, caller).function); \
    if (function == nullptr) return 1;                                                             \
    return around(#name, [&] { return function(a, b, c, d, e, f, g, h, i, j); });                  \
  }

WRAP(stcConfigureCall, timed)
WRAP(stcDeviceSynchronize, timed)
WRAP(stcFree, timed)
WRAP(stcLaunchKernel, timed)
WRAP(stcMalloc, timed)
WRAP(stcMallocHigh, timed)
WRAP(stcMemcpy, timed)
WRAP(stcModuleLoadData, timed)
WRAP(stcRegisterFatBinary, timed)
WRAP(stcRuntimeGetVersion, timed)
WRAP(stcUnregisterFatBinary, timed)

WRAP(aclrtSetDevice, kAfter<mspti::start>)
WRAP(aclrtCreateContext, kAfter<mspti::start>)
WRAP(aclFinalize, kAfter<mspti::finish>)

WRAP(cuptiSubscribe, kAfter<yield_cupti>)
WRAP(cuptiSubscribe_v2, kAfter<yield_cupti>)
WRAP(cuptiActivityRegisterCallbacks, kAfter<yield_cupti>)

}  // namespace sonde::tracing
