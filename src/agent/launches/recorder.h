// What the wrappers of all runtimes tell the record. Any thread may call these.
#pragma once

#include "agent/launches/sites.h"

namespace sonde::agent::launches {

using format::Runtime;

// Where launches are run in order.
struct Stream {
  static constexpr uint32_t kAll = 0;  // Of the device.
  static constexpr uint32_t kUnknown = 1;

  Runtime runtime = Runtime::none;
  uint32_t key = kAll;
  int16_t device = -1;
};

inline uint32_t stream_key(uint64_t handle) { return extend_hash(0, handle) | 2; }

// Call it before the runtime, which may run the kernel at once. Returns the launch's number, or 0
// if it is not recorded.
uint64_t note_launch(const Stream& stream, const Label& label,
                     format::State state = format::State::queued);

// These three accept 0.
void note_finished(uint64_t launch);
void note_unwatched(uint64_t launch);
void note_task(uint64_t launch, format::Task task);

// What was launched before a wait began is finished if that wait succeeds.
uint64_t latest_launch();
void note_drained(const Stream& stream, uint64_t latest);

bool has_unfinished(const Stream& stream);

// After this, a wait that succeeds shows that the program has recovered from its fault.
void note_reset();

// Both ignore a code that is no fault.
void note_result(const Stream& stream, const char* call, int32_t code);
void note_exception(const Stream& stream, int32_t code, format::Task task, std::string_view kernel);

}  // namespace sonde::agent::launches
