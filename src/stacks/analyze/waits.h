// Tells from a stack which of the waits of job/runtimes.h it is in.
#pragma once

#include "stacks/model.h"

namespace sonde::stacks {

using job::WaitKind;

struct Wait {
  WaitKind kind = WaitKind::none;
  std::string call;            // As users know it: "MPI_Allreduce".
  std::string_view operation;  // The same in every library and language: "allreduce".
  std::string_view worker_function;
  size_t frame = 0;
  size_t level = 0;

  explicit operator bool() const { return kind != WaitKind::none; }
  bool is_poll() const { return job::kPolls.has(operation); }
};

// The outermost call of a resolved stack that waits for other ranks or for a device.
Wait find_wait(const Process& process, const Thread& thread);

// The innermost call of kind `worker` or `worker_loop`, unless the user's code runs inside it.
Wait find_thread_wait(const Process& process, const Thread& thread);

// Whether the thread is blocked on `thread.detail.lock`.
bool waits_for_mutex(const Thread& thread);

bool waits_for_child(const Thread& thread);

// Whether its innermost frame is a call of the C library that sleeps.
bool is_blocked(const Process& process, const Thread& thread);

}  // namespace sonde::stacks
