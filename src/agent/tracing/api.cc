// sonde/trace.h.
#pragma GCC visibility push(default)
#include "sonde/trace.h"
#pragma GCC visibility pop

#include <algorithm>

#include "agent/tracing/ranges.h"
#include "agent/tracing/ring.h"

namespace sonde::tracing {
namespace {

struct Range {
  const void* domain;
  Event* event;
};
thread_local std::array<Range, 256> ranges;
thread_local size_t depth = 0;  // Ranges past the array's end are only counted.

Event* own(sonde_event* event) { return reinterpret_cast<Event*>(event); }
sonde_event* theirs(Event* event) { return reinterpret_cast<sonde_event*>(event); }
uint32_t name_id(const char* name) { return name != nullptr ? text_id(name) : 0; }

sonde_event* begin_work(sonde_event* call, Event work, int device, int stream) {
  work.call = call != nullptr ? own(call)->id : 0;
  work.device = device;
  work.stream = stream;
  return theirs(add(work));
}

}  // namespace

int push_range(const void* domain, uint32_t name) {
  if (depth < ranges.size()) ranges[depth] = {domain, add({.name = name, .kind = Kind::range})};
  return static_cast<int>(depth++);
}

int pop_range(const void* domain) {
  if (depth > ranges.size()) return static_cast<int>(--depth);
  for (size_t i = depth; i-- > 0;) {
    if (ranges[i].domain != domain) continue;
    end_now(ranges[i].event);
    std::copy(ranges.begin() + i + 1, ranges.begin() + depth, ranges.begin() + i);
    return static_cast<int>(--depth);
  }
  return -1;
}

void mark(uint32_t name) { add({.name = name, .state = State::done, .kind = Kind::mark}); }

}  // namespace sonde::tracing

using namespace sonde::tracing;

void sonde_range_push(const char* name) { push_range(nullptr, name_id(name)); }
void sonde_range_pop() { pop_range(nullptr); }
void sonde_mark(const char* name) { mark(name_id(name)); }
sonde_event* sonde_call_begin(const char* name) { return theirs(begin_call(name_id(name))); }
void sonde_call_end(sonde_event* call) { end_call(own(call)); }

// For the recorder of MPI calls. `details` is a JSON object.
extern "C" [[gnu::visibility("default")]] void sonde_call_describe(sonde_event* call,
                                                                   const char* details) {
  if (call != nullptr) own(call)->details = text_id(details);
}

sonde_event* sonde_kernel_begin(sonde_event* call, const char* name, int device, int stream) {
  return begin_work(call, {.name = name_id(name), .kind = Kind::kernel}, device, stream);
}

sonde_event* sonde_copy_begin(sonde_event* call, sonde_direction direction, int64_t bytes,
                              int device, int stream) {
  const Event copy{
      .value = bytes, .direction = static_cast<Direction>(direction), .kind = Kind::copy};
  return begin_work(call, copy, device, stream);
}

void sonde_work_end(sonde_event* work, int has_failed) {
  end_now(own(work), has_failed != 0 ? State::failed : State::done);
}

void sonde_core_ran(sonde_event* kernel, int core, int64_t start_ns, int64_t end_ns,
                    const char* counters) {
  if (kernel == nullptr) return;
  // They find each other by the call, so a kernel without one stands for its own.
  if (own(kernel)->call == 0) own(kernel)->call = own(kernel)->id;
  Event share = *own(kernel);
  share.start_ns = start_ns;
  share.end_ns = end_ns;
  share.value = core;
  share.details = name_id(counters);
  share.state = State::done;
  share.kind = Kind::core;
  add(share);
}
