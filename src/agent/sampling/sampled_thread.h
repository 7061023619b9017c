// One thread's clock, and the account of its time. Its own handler calls all but the first two.
#pragma once

#include "agent/sampling/budget.h"
#include "agent/sampling/stack_taker.h"
#include "agent/sampling/thread_clock.h"
#include "base/blocked_call.h"

namespace sonde::agent {

// What all sampled threads share.
struct Sampling {
  record::ProfileSettings settings;
  int signal = 0;
  // Samples are stored under this, and are dropped while it is 0.
  std::atomic<uint64_t> tag;
  std::atomic<uint64_t> lost;
  std::atomic<uint64_t> taken;
  std::atomic<uint64_t> running;

  // Stacks say which thread they are of, and whether it was blocked. For the agent alone.
  bool has_labels = false;
  // Without `wall`: the main thread's waits are sampled too.
  std::atomic<bool> has_main_waits;

  // Called now and then from a handler, with the wall-clock time.
  void (*heartbeat)(int64_t now) = nullptr;

  bool is_in_window(int64_t now) const { return now >= settings.start_ns && now < settings.end_ns; }
};

class SampledThread {
 public:
  // From any thread.
  void open(int tid, Sampling& sampling);
  void close();

  // With every signal blocked. It may wait for as long as the call that the signal interrupted.
  void on_signal(Cause cause, ucontext_t& context);

  // From any thread: counts the time so far of a wait that has not ended.
  void credit_wait();

  // From another thread: if this one is blocked, counts `elapsed_ns` at its stack.
  void sample_if_blocked(int64_t elapsed_ns, StackTaker& taker);

  int tid() const { return tid_; }
  bool has_stopped() const { return state_ == State::after_window; }

  // 0 if the slot is free.
  std::atomic<int> tid_;

 private:
  bool follow_window();
  void start_fast_clock();
  int64_t cpu_periods_due(int64_t kept_ns = 0);
  int64_t wall_periods_due();
  uint64_t tag() const;
  void read_name();
  TreeNode* take_stack(const ucontext_t& context, uint64_t tag, uint64_t futex = 0);
  void begin_wait(const ucontext_t& context, const BlockedCall& call);
  void sample(const ucontext_t& context, int64_t periods);
  void on_task_clock(Cause cause, const ucontext_t& context);
  void on_monotonic(Cause cause, ucontext_t& context);
  void resume_monotonic();
  void adapt_rate(bool was_taken);

  Sampling* sampling_;
  ThreadClock clock_;
  enum class State : uint8_t { before_window, sampling, parked, after_window };
  std::atomic<State> state_;
  bool has_fast_clock_;

  int64_t cpu_counted_ns_;
  std::atomic<int64_t> wall_counted_ns_;
  int64_t kernel_ns_;
  std::atomic<TreeNode*> waiting_at_;

  std::atomic<uint64_t> labels_;
  Budget budget_;
  int64_t deferred_;  // Periods that go to the next stack, as there was no budget for theirs.
  int64_t stretch_;   // How many periods the fast clock waits.
  int64_t streak_;    // Of samples that had ample budget, or below 0 of those that had none.
  TreeNode* last_wait_;
  uint64_t last_wait_sp_;

  // For sample_if_blocked().
  std::atomic<bool> is_being_read_;
  int64_t cpu_seen_ns_;
  int64_t blocked_ns_;
  TreeNode* blocked_at_;

  StackTaker taker_;
  // The thread's own stack may be nearly full, or be a runtime's tiny alternate stack.
  alignas(16) std::array<uint8_t, size_t{48} << 10> stack_;
};

}  // namespace sonde::agent
