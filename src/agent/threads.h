// Finds the process's threads and holds them still while their stacks are read.
#pragma once

#include <span>

#include "agent/system.h"
#include "base/blocked_call.h"

namespace sonde::agent {

struct ThreadSlot {
  enum Stage : uint8_t { listed, asked, answering, answered };

  std::atomic<Stage> stage;
  bool can_answer;
  BlockedCall call;
  record::Thread thread;
};

// For the holder of the capture lock only.
class OtherThreads {
 public:
  // Lists the threads. A blocked one's pc and stack pointer come from the kernel.
  OtherThreads();

  // Asks each thread for its registers and to wait. One that cannot answer costs a bounded time.
  // If the process is to go on, threads whose calls could not are left alone.
  enum class Future : uint8_t { dies, goes_on };
  void hold(Future future);

  // Lets them run again.
  static void release();

  std::span<const ThreadSlot> slots() const;
  uint32_t left_out() const { return left_out_; }

 private:
  bool list_new();
  void add(int tid);

  uint32_t left_out_ = 0;
};

// This thread's name and state, as the kernel has them.
record::Thread describe_own_thread();

// If a capture wants this thread's registers: gives them, and waits until it is over.
void answer_capture(const ucontext_t& context);

}  // namespace sonde::agent
