#include "agent/threads.h"

#include <utility>

#include "agent/files.h"
#include "base/task_state.h"
#include "record/request.h"
#include "unwind/recorder.h"

namespace sonde::agent {
namespace {

// How long to wait for a thread that should answer, and for one that seems unable to.
struct Patience {
  int64_t able;
  int64_t unable;
};
constexpr Patience kBeforeDeath = {2 * kSecond, 50 * kMillisecond};
constexpr Patience kWhileAlive = {500 * kMillisecond, 0};
constexpr int64_t kLongestHold = 60 * kSecond;

constinit std::array<ThreadSlot, 16384> table = {};
std::atomic<uint32_t> count;
std::atomic<uint32_t> answers;
std::atomic<uint32_t> releases;
std::atomic<bool> is_asking;

// Returns whether the thread blocks the request signal.
bool read_status(record::Thread& thread) {
  static std::array<char, 8192> buffer;
  const std::string_view status = read_task_file(thread.tid, "status", buffer);
  const std::string_view name = status_field(status, "Name");
  const std::string_view state = status_field(status, "State");
  std::copy_n(name.data(), std::min(name.size(), thread.name.size() - 1), thread.name.data());
  thread.state = state.empty() ? 'X' : state[0];
  return (status_signals(status, "SigBlk") & signal_bit(record::kRequestSignal)) != 0;
}

void inspect(ThreadSlot& slot, int tid) {
  record::Thread& thread = slot.thread;
  thread = {tid};
  const bool blocks_request = read_status(thread);
  read_task_file(tid, "wchan", std::span(thread.wait_channel).first<47>());
  std::array<char, 256> buffer;
  slot.call = parse_blocked_call(read_task_file(tid, "syscall", buffer));
  thread.registers = unwind::registers_of(kMachine, slot.call);
  slot.can_answer = !awaits_signal(slot.call, thread.wait_channel.data()) &&
                    (thread.state == 'R' || (thread.state == 'S' && !blocks_request));
}

ThreadSlot* find_slot(int tid) {
  for (ThreadSlot& slot : std::span(table.data(), count)) {
    if (slot.thread.tid == tid) return &slot;
  }
  return nullptr;
}

bool is_worth_waiting_for(const ThreadSlot& slot, int64_t waited, Patience patience) {
  const bool is_alive =
      slot.thread.state != 'Z' && sys(SYS_tgkill, own_pid(), slot.thread.tid, 0) == 0;
  return slot.stage != ThreadSlot::answered && is_alive &&
         waited < (slot.can_answer ? patience.able : patience.unable);
}

void await_answers(int64_t start, Patience patience) {
  for (ThreadSlot& slot : std::span(table.data(), count)) {
    for (uint32_t seen = answers;
         is_worth_waiting_for(slot, now_ns(CLOCK_MONOTONIC) - start, patience);) {
      wait_while(answers, std::exchange(seen, answers), 5 * kMillisecond);
    }
  }
}

}  // namespace

OtherThreads::OtherThreads() {
  count = 0;
  list_new();
}

bool OtherThreads::list_new() {
  static std::array<uint8_t, 16384> buffer;
  const uint32_t before = count;
  left_out_ = 0;
  for_each_own_tid(buffer, [this](int tid) {
    if (tid != own_tid() && find_slot(tid) == nullptr) add(tid);
  });
  return count > before;
}

void OtherThreads::add(int tid) {
  if (count == table.size()) {
    ++left_out_;
    return;
  }
  table[count].stage = ThreadSlot::listed;
  inspect(table[count], tid);
  ++count;
}

void OtherThreads::hold(Future future) {
  // A thread that is not held yet may start another.
  constexpr int kMostRounds = 8;
  const int64_t start = now_ns(CLOCK_MONOTONIC);
  uint32_t next = 0;
  is_asking = true;
  for (int round = 1; next < count; ++round) {
    for (; next < count; ++next) {
      ThreadSlot& slot = table[next];
      slot.stage = ThreadSlot::asked;
      if (future == Future::goes_on && is_cut_short(slot.call)) slot.can_answer = false;
      if (slot.can_answer) send_to_thread(slot.thread.tid, record::make_request(0, slot.call));
    }
    await_answers(start, future == Future::dies ? kBeforeDeath : kWhileAlive);
    if (round < kMostRounds) list_new();
  }
  is_asking = false;
  // An answer that comes now would change registers while they are read.
  for (ThreadSlot& slot : std::span(table.data(), count)) {
    auto stage = ThreadSlot::asked;
    while (!slot.stage.compare_exchange_strong(stage, ThreadSlot::listed) &&
           stage == ThreadSlot::answering) {
      stage = ThreadSlot::asked;
      sys(SYS_sched_yield);
    }
  }
}

void OtherThreads::release() {
  ++releases;
  wake_all(releases);
}

std::span<const ThreadSlot> OtherThreads::slots() const { return {table.data(), count}; }

record::Thread describe_own_thread() {
  record::Thread thread{own_tid()};
  read_status(thread);
  return thread;
}

void answer_capture(const ucontext_t& context) {
  if (!is_asking) return;
  const uint32_t releases_before = releases;
  ThreadSlot* slot = find_slot(own_tid());
  auto stage = ThreadSlot::asked;
  if (slot == nullptr || !slot->stage.compare_exchange_strong(stage, ThreadSlot::answering)) return;
  slot->thread.registers = registers_of(context);
  slot->stage = ThreadSlot::answered;
  ++answers;
  wake_all(answers);
  const int64_t deadline = now_ns(CLOCK_MONOTONIC) + kLongestHold;
  while (releases == releases_before && now_ns(CLOCK_MONOTONIC) < deadline) {
    wait_while(releases, releases_before, kSecond);
  }
}

}  // namespace sonde::agent
