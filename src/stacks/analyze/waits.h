// Tells from a stack which of a job's ways of waiting it is in.
#pragma once

#include "stacks/model.h"

namespace sonde::stacks {

struct Wait {
  // From the least to the most telling.
  enum Kind : uint8_t { none, device, message, collective, abort };

  Kind kind = none;
  std::string call;            // As the user wrote it: "MPI_Allreduce".
  std::string_view operation;  // The same in every library and language: "allreduce".
  size_t frame = 0;
  size_t level = 0;

  // It returns at once, and is called in a loop.
  bool is_poll() const;
  // One rank has a special part in it, and often calls it from another place.
  bool has_root() const;
};

// The outermost such call of a resolved stack.
Wait find_wait(const Thread& thread);

// Whether the thread is blocked on `thread.detail.lock`.
bool waits_for_mutex(const Thread& thread);

// Whether the frame is in the C library or its like, which says little of where a program is.
bool is_system_frame(const Process& process, const Frame& frame);

}  // namespace sonde::stacks
