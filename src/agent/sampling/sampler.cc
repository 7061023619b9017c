#include "agent/sampling/sampler.h"

#include <sched.h>

#include <utility>

#include "agent/files.h"
#include "agent/resume.h"
#include "base/task_state.h"

namespace sonde::agent {

constinit Sampling sampling;

namespace {

// In a slot that is being opened or closed.
constexpr int kReserved = -1;

std::array<std::atomic<SampledThread*>, 16384> slots;
std::atomic<uint32_t> slot_count;
[[gnu::tls_model("initial-exec")]] thread_local SampledThread* own_slot = nullptr;

std::atomic<bool> is_discovering;
bool has_discovered = false;
int discovery_timer = -1;

template <typename Visit>
void for_each_thread(const Visit& visit) {
  for (size_t i = 0; i < std::min<size_t>(slot_count, slots.size()); ++i) {
    SampledThread* thread = slots[i];
    if (thread != nullptr && thread->tid() > 0) visit(*thread);
  }
}

SampledThread* reserve_slot() {
  for (size_t i = 0; i < std::min<size_t>(slot_count, slots.size()); ++i) {
    SampledThread* thread = slots[i];
    int free = 0;
    if (thread != nullptr && thread->tid_.compare_exchange_strong(free, kReserved)) return thread;
  }
  const uint32_t index = slot_count < slots.size() ? slot_count++ : slots.size();
  auto* thread = index < slots.size()
                     ? static_cast<SampledThread*>(map_memory(sizeof(SampledThread)))
                     : nullptr;
  if (thread == nullptr) return nullptr;
  thread->tid_ = kReserved;
  return slots[index] = thread;
}

void release(SampledThread& thread) {
  thread.close();
  thread.tid_ = 0;
}

SampledThread* find_thread(int tid) {
  SampledThread* found = nullptr;
  for_each_thread([&](SampledThread& thread) {
    if (thread.tid() == tid) found = &thread;
  });
  return found;
}

// Such a thread may take its signals by sigwait(), and must not be handed ours.
bool blocks_signal(int tid) {
  static std::array<char, 8192> buffer;
  return tid != own_tid() && (status_signals(read_task_file(tid, "status", buffer), "SigBlk") &
                              signal_bit(sampling.signal)) != 0;
}

void discover() {
  if (is_discovering.exchange(true)) return;
  for_each_thread([](SampledThread& thread) {
    if (sys(SYS_tgkill, own_pid(), thread.tid(), 0) == -ESRCH) release(thread);
  });
  static std::array<uint8_t, 4096> buffer;
  for_each_own_tid(buffer, [](int tid) {
    SampledThread* thread = find_thread(tid);
    if ((thread != nullptr && !thread->has_stopped()) || blocks_signal(tid)) return;
    if (thread == nullptr) thread = reserve_slot();
    if (thread != nullptr) thread->open(tid, sampling);
  });
  is_discovering = false;
}

// The period varies, so that it cannot keep in step with the program, and grows with the cost.
int watch_blocked_threads(void* taker) {
  const bool wall = sampling.settings.wall;
  const int64_t shortest = std::max(sampling.settings.period_ns, (wall ? 1 : 4) * kMillisecond);
  const int64_t budget_factor = wall ? 16 : 128;
  std::atomic<uint32_t> never;
  for (int64_t before = now_ns(CLOCK_MONOTONIC), spent = 0, cost = 0;;) {
    const int64_t cpu = now_ns(CLOCK_THREAD_CPUTIME_ID);
    cost += (cpu - std::exchange(spent, cpu) - cost) / 16;
    const int64_t period =
        std::clamp(budget_factor * cost, shortest, std::max(shortest, 100 * kMillisecond));
    wait_while(never, 0, period / 2 + static_cast<int64_t>(extend_hash(1, before) % period));
    const int64_t elapsed = now_ns(CLOCK_MONOTONIC) - before;
    before += elapsed;
    const int64_t now = now_ns(CLOCK_REALTIME);
    if (sampling.is_in_window(now)) {
      const int main = own_pid();
      for_each_thread([&](SampledThread& thread) {
        if (wall || thread.tid() == main)
          thread.sample_if_blocked(elapsed, *static_cast<StackTaker*>(taker));
      });
    }
    sampling.heartbeat(now);
    if (now >= sampling.settings.end_ns) return 0;
  }
}

}  // namespace

bool set_up_sampling(const record::ProfileSettings& settings, int signal) {
  sampling.settings = settings;
  sampling.settings.clock = best_clock(settings);
  if (sampling.settings.clock == record::Clock::cpu_timer) {
    sampling.settings.period_ns = std::max(settings.period_ns, tick_ns());
  }
  sampling.signal = signal;
  return set_up_call_tree();
}

void add_own_thread() {
  const uint64_t mask = set_signal_mask(~uint64_t{0});
  own_slot = reserve_slot();
  if (own_slot != nullptr) own_slot->open(own_tid(), sampling);
  set_signal_mask(mask);
}

void remove_own_thread() {
  if (SampledThread* thread = std::exchange(own_slot, nullptr)) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    release(*thread);
  }
}

void start_discovery() {
  const uint64_t mask = set_signal_mask(~uint64_t{0});
  has_discovered = true;
  sampling.settings.end_ns = INT64_MAX;
  discover();
  discovery_timer = start_discovery_timer(sampling.signal);
  set_signal_mask(mask);
}

void stop_discovery() {
  const uint64_t mask = set_signal_mask(~uint64_t{0});
  sys(SYS_timer_delete, std::exchange(discovery_timer, -1));
  // Other threads may be in their handlers, so each is left to stop its own clock.
  sampling.settings.end_ns = 0;
  set_signal_mask(mask);
}

void forget_parents_sampling() {
  for (size_t i = 0; i < std::min<size_t>(slot_count, slots.size()); ++i) {
    if (SampledThread* thread = slots[i]) thread->tid_ = 0;
  }
  own_slot = nullptr;
  is_discovering = false;
  discovery_timer = -1;
  sampling.has_main_waits = false;
  sampling.lost = sampling.taken = sampling.running = 0;
  clear_call_tree();
  reset_module_lock();
}

void take_sample(Cause cause, ucontext_t& context) {
  if (cause == Cause::discovery) discover();
  if (own_slot == nullptr && has_discovered) own_slot = find_thread(own_tid());
  if (own_slot == nullptr || cause == Cause::discovery) return resume_call(context, {});
  own_slot->on_signal(cause, context);
}

void credit_waits() {
  for_each_thread([](SampledThread& thread) { thread.credit_wait(); });
}

// libc does not know of this thread, so its allocator stays on the single-threaded path, and the
// process still ends with its own last thread.
void start_watching_blocked_threads() {
  struct Watcher {
    StackTaker taker;
    alignas(16) std::array<uint8_t, size_t{128} << 10> stack;
  };
  static auto* const watcher = static_cast<Watcher*>(map_memory(sizeof(Watcher)));
  if (watcher == nullptr) return;
  const uint64_t mask = set_signal_mask(~uint64_t{0});
  clone(watch_blocked_threads, watcher->stack.end(),
        CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM,
        &watcher->taker);
  set_signal_mask(mask);
}

}  // namespace sonde::agent
