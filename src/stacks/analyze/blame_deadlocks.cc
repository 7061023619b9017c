#include <fmt/core.h>

#include <map>

#include "stacks/analyze/blame.h"

namespace sonde::stacks {
namespace {

std::string link_text(const Process& process, const Thread& waiter, const Thread& owner) {
  return fmt::format(
      "thread {} ({}) waits for mutex {:#x}, which {} holds", waiter.tid.value_or(0),
      place_of(process, waiter), waiter.detail.lock,
      &owner == &waiter ? "it already" : fmt::format("thread {}", owner.tid.value_or(0)));
}

// Empty if there is no cycle.
std::string find_deadlock(const Process& process) {
  std::map<int32_t, const Thread*> by_id;
  for (const Thread& thread : process.threads) by_id[thread.detail.own_tid] = &thread;
  const auto blocker = [&](const Thread* thread) {
    const auto owner = by_id.find(thread->detail.lock_owner);
    return owner != by_id.end() && waits_for_mutex(*thread) ? owner->second : nullptr;
  };
  std::map<const Thread*, const Thread*> reached_from;
  for (const Thread& start : process.threads) {
    const Thread* thread = &start;
    while (thread != nullptr && reached_from.emplace(thread, &start).second)
      thread = blocker(thread);
    if (thread == nullptr || reached_from[thread] != &start) continue;
    std::string text = link_text(process, *thread, *blocker(thread));
    for (const Thread* next = blocker(thread); next != thread; next = blocker(next)) {
      text += "; " + link_text(process, *next, *blocker(next));
    }
    return text;
  }
  for (const Thread& thread : process.threads) {
    if (!waits_for_mutex(thread) || blocker(&thread) != nullptr ||
        activity_of(process, thread) != Activity::stuck) {
      continue;
    }
    return fmt::format(
        "thread {} ({}) waits for mutex {:#x}, whose owner {} is no thread of this "
        "process: it has exited, or was left behind by fork, or shares the mutex",
        thread.tid.value_or(0), place_of(process, thread), thread.detail.lock,
        thread.detail.lock_owner);
  }
  return {};
}

}  // namespace

void blame_deadlocks(Analysis& analysis) {
  for (size_t index = 0; index < analysis.processes.size(); ++index) {
    const Process& process = analysis.processes[index];
    const std::string cycle = process.has_crashed() ? "" : find_deadlock(process);
    if (cycle.empty()) continue;
    analysis.suspects.push_back(
        {index, process.rank, "is in a deadlock: " + cycle, Weight::deadlock});
  }
}

}  // namespace sonde::stacks
