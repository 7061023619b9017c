// Cycles of mutex owners within one process, and mutexes whose owner has gone.
#include <fmt/core.h>

#include <map>

#include "stacks/analyze/findings.h"
#include "stacks/analyze/site.h"

namespace sonde::stacks {
namespace {

job::Message link_message(const Process& process, const Thread& waiter, const Thread& owner) {
  return {&owner == &waiter ? "mutex.own" : "mutex.other",
          {{"thread", waiter.tid.value_or(0)},
           {"site", job::nested(site_message(site_of(process, waiter)))},
           {"mutex", fmt::format("{:#x}", waiter.detail.lock)},
           {"owner", owner.tid.value_or(0)}}};
}

Finding mutex_finding(const Process& process, const Thread& thread, Kind kind,
                      std::vector<job::Argument> arguments) {
  Finding finding = finding_about(process, kind, &thread);
  finding.site = site_of(process, thread);
  finding.arguments = std::move(arguments);
  return finding;
}

}  // namespace

std::optional<Finding> find_deadlock(const Process& process) {
  if (std::ranges::none_of(process.threads, waits_for_mutex)) return std::nullopt;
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
    std::vector<job::Message> links = {link_message(process, *thread, *blocker(thread))};
    for (const Thread* next = blocker(thread); next != thread; next = blocker(next))
      links.push_back(link_message(process, *next, *blocker(next)));
    return mutex_finding(process, *thread, Kind::deadlocked, {{"links", std::move(links)}});
  }
  for (const Thread& thread : process.threads) {
    if (waits_for_mutex(thread) && blocker(&thread) == nullptr &&
        activity_of(process, thread) == Activity::stuck) {
      return mutex_finding(process, thread, Kind::mutex_abandoned,
                           {{"owner", int64_t{thread.detail.lock_owner}}});
    }
  }
  return std::nullopt;
}

}  // namespace sonde::stacks
