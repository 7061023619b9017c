// This process's trace file. Unlike the rest of the agent, the tracing libraries never run in a
// signal handler, so they may lock and allocate. They too need only libc.
#pragma once

#include <ctime>

#include "record/trace.h"

#pragma GCC visibility push(default)
namespace sonde::tracing {

using Event = record::TraceEvent;
using Kind = record::TraceKind;
using State = record::TraceState;
using record::Direction;

inline int64_t now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time = {};
  clock_gettime(clock, &time);
  return time.tv_sec * int64_t{1'000'000'000} + time.tv_nsec;
}

// Whether this process is to be traced at all.
bool is_traced();

// Creates the file at the first call. Null if there is none.
record::TraceHeader* header();

// The number of a text. It is 0 once there are too many.
uint32_t text_id(std::string_view text);

// Copies `event` into the ring, with an id, this thread and, if it has none, this time. The slot
// stays valid for as long as it is open or unflushed. Null if nothing is being recorded.
Event* add(Event event);

// Ends the caller's hold on the slot.
void close(Event* event, State state = State::done);
void discard(Event* event);

// All of these accept null.
Event* begin_call(uint32_t name);
void end_call(Event* call);
void end_now(Event* event, State state = State::done);

}  // namespace sonde::tracing
#pragma GCC visibility pop
