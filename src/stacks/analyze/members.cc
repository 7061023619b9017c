#include "stacks/analyze/members.h"

#include <algorithm>
#include <map>

#include "base/parallel.h"
#include "stacks/analyze/site.h"

namespace sonde::stacks {
namespace {

using Children = std::multimap<std::pair<std::string_view, int64_t>, size_t>;

struct Choice {
  const Thread* thread = nullptr;
  Wait wait;
};

const Thread* main_thread(const Process& process) {
  const auto found = std::ranges::find_if(
      process.threads, [](const Thread& thread) { return !thread.frames.empty(); });
  return found == process.threads.end() ? nullptr : &*found;
}

bool runs_users_code(const Process& process, const Thread& thread) {
  return first_frame_of(process, thread, job::Owner::user) < thread.frames.size();
}

bool is_in_function(const Thread& thread, std::string_view name) {
  return !name.empty() && std::ranges::any_of(thread.frames, [&](const Frame& frame) {
    return frame.levels->back().function.starts_with(name);
  });
}

// The busy thread of `process` that `wait` may be waiting for. One that gets on comes first, since
// then the member is not stuck.
const Thread* find_worker(const Process& process, const Wait& wait, const Thread* waiter) {
  const Thread* best = nullptr;
  std::tuple<bool, WaitKind> best_merit;
  for (const Thread& thread : process.threads) {
    const bool is_at_work =
        is_in_function(thread, wait.worker_function) ||
        (runs_users_code(process, thread) && !find_thread_wait(process, thread));
    if (&thread == waiter || !is_at_work) continue;
    const std::tuple merit(activity_of(process, thread) == Activity::progressing,
                           find_wait(process, thread).kind);
    if (best != nullptr && merit <= best_merit) continue;
    best = &thread;
    best_merit = merit;
  }
  return best;
}

const Thread* mutex_owner(const Process& process, const Thread& thread) {
  const auto owns = [&](const Thread& other) {
    return other.detail.own_tid == thread.detail.lock_owner && !other.frames.empty();
  };
  const auto owner = std::ranges::find_if(process.threads, owns);
  return waits_for_mutex(thread) && owner != process.threads.end() ? &*owner : nullptr;
}

// Follows joins, mutexes and PyTorch's backward() to the thread that the others wait for.
const Thread* follow_waits(const Process& process, const Thread* thread) {
  constexpr int kLongestChain = 8;
  for (int step = 0; step < kLongestChain && !find_wait(process, *thread); ++step) {
    const Thread* next = mutex_owner(process, *thread);
    if (const Wait wait = find_thread_wait(process, *thread);
        wait.kind == WaitKind::worker && is_blocked(process, *thread))
      next = find_worker(process, wait, thread);
    if (next == nullptr) break;
    thread = next;
  }
  return thread;
}

// The main thread stands for its process, unless it waits for another thread, or another one is in
// a collective.
Choice choose_thread(const Process& process) {
  const Thread* main = main_thread(process);
  if (main == nullptr) return {};
  Choice choice{follow_waits(process, main)};
  choice.wait = find_wait(process, *choice.thread);
  for (const Thread& thread : process.threads) {
    if (choice.wait.kind >= WaitKind::collective) break;
    if (Wait wait = find_wait(process, thread); wait.kind >= WaitKind::collective)
      choice = {&thread, std::move(wait)};
  }
  if (choice.wait) return choice;
  for (const Thread* sample : samples_of(process, *choice.thread)) {
    if (Wait wait = find_wait(process, *sample); wait.is_poll()) return {sample, std::move(wait)};
  }
  return choice;
}

// Among a rank's processes, a wrapper script and its background jobs are not the ones that matter.
void choose_lead(const std::vector<Process>& processes, Member& member) {
  std::optional<std::tuple<bool, bool, bool, bool, bool, bool>> best;
  for (const size_t index : member.processes) {
    const Process& process = processes[index];
    Choice choice = choose_thread(process);
    const bool is_own = !process.inherits_rank && !process.is_shell();
    const bool is_active = choice.thread != nullptr && !waits_for_child(*choice.thread);
    const auto merit =
        std::tuple(process.has_crashed() && is_own, static_cast<bool>(choice.wait),
                   is_own && (is_active || choice.thread == nullptr), is_active,
                   is_active && runs_users_code(process, *choice.thread), !process.inherits_rank);
    if (best && merit <= *best) continue;
    best = merit;
    member.lead = index;
    member.thread = process.has_crashed() ? nullptr : choice.thread;
    member.wait = process.has_crashed() ? Wait{} : std::move(choice.wait);
  }
}

void follow_into_child(const std::vector<Process>& processes, const Children& children,
                       Member& member) {
  const Process& lead = processes[member.lead];
  Wait wait = find_thread_wait(lead, *member.thread);
  if (member.wait || wait.kind != WaitKind::worker) return;
  for (auto [child, end] = children.equal_range({lead.host, lead.pid.value_or(0)}); child != end;
       ++child) {
    const Process& process = processes[child->second];
    const Thread* thread = process.has_crashed() ? nullptr : find_worker(process, wait, nullptr);
    if (thread != nullptr &&
        (!member.worker || activity_of(process, *thread) == Activity::progressing))
      member.worker = {child->second, thread};
  }
  if (member.worker) member.wait = std::move(wait);
}

// A library's own thread has none of the user's code, but the main thread shows who asked for it.
job::Site locate(const Process& lead, const Member& member) {
  job::Site site = site_of(lead, *member.thread, member.wait ? member.wait.frame + 1 : 0);
  if (!site.is_in_users_code()) {
    if (job::Site main = site_of(lead, *main_thread(lead)); main.is_in_users_code()) site = main;
  }
  if (member.wait) site.callee = member.wait.call;
  return site;
}

void describe_member(const std::vector<Process>& processes, const Children& children,
                     Member& member) {
  choose_lead(processes, member);
  if (member.thread == nullptr) return;
  follow_into_child(processes, children, member);
  const Process& lead = processes[member.lead];
  member.activity = member.wait.is_poll() && !lead.earlier.empty()
                        ? Activity::spinning
                        : activity_of(lead, *member.thread);
  member.key = path_key(lead, *member.thread, member.wait, member.activity == Activity::stuck);
  member.site = locate(lead, member);
}

}  // namespace

std::vector<Member> find_members(const std::vector<Process>& processes, int64_t attempt) {
  std::map<int64_t, std::vector<size_t>> ranks;
  Children children;
  for (size_t i = 0; i < processes.size(); ++i) {
    const Process& process = processes[i];
    if (process.rank && process.attempt == attempt) ranks[*process.rank].push_back(i);
    if (process.parent && (!process.rank || process.inherits_rank))
      children.emplace(std::pair<std::string_view, int64_t>(process.host, *process.parent), i);
  }
  std::vector<Member> members;
  members.reserve(ranks.size());
  for (auto& [rank, indexes] : ranks) members.push_back({rank, std::move(indexes)});
  for (size_t i = 0; ranks.empty() && i < processes.size(); ++i) {
    if (!processes[i].threads.empty()) members.push_back({std::nullopt, {i}});
  }
  parallel_slices(members.size(), 64, [&](size_t first, size_t last) {
    for (size_t i = first; i < last; ++i) describe_member(processes, children, members[i]);
  });
  return members;
}

}  // namespace sonde::stacks
