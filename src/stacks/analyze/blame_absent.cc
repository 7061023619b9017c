#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "stacks/analyze/blame.h"
#include "stacks/names.h"

namespace sonde::stacks {
namespace {

constexpr int64_t kLargestJob = int64_t{1} << 20;

// In uninterruptible sleep in every snapshot.
const Thread* thread_stuck_in_kernel(const Process& process) {
  for (const Thread& thread : process.threads) {
    const auto has_moved = [&](const Thread& t) { return t.tid == thread.tid && t.state != 'D'; };
    if (thread.state == 'D' && thread.usage.io_bytes == 0 &&
        std::ranges::none_of(process.earlier, has_moved)) {
      return &thread;
    }
  }
  return nullptr;
}

void blame_state(Analysis& analysis, const Member& member, size_t index) {
  const Process& process = analysis.processes[index];
  const auto add = [&](Weight weight, std::string why) {
    analysis.suspects.push_back({index, member.rank, std::move(why), weight});
  };
  const auto is_stopped = [](const Thread& thread) { return thread.state == 'T'; };
  if (process.has_crashed() || process.threads.empty()) return;
  if (process.has_ended()) {
    if (index == member.lead) add(Weight::dead, "is dead: it has ended and is not yet collected");
  } else if (std::ranges::any_of(process.threads, is_stopped)) {
    add(Weight::halted, "is stopped by a signal; SIGCONT lets it go on");
  } else if (const Thread* thread = thread_stuck_in_kernel(process)) {
    add(process.earlier.empty() ? Weight::astray : Weight::in_kernel,
        fmt::format("has thread {} in uninterruptible sleep{}, which points to storage or a driver",
                    thread->tid.value_or(0),
                    thread->wait_channel.empty() ? "" : " in " + thread->wait_channel));
  } else if (process.observation && process.observation->route == record::Route::unanswered) {
    add(Weight::silent, "is silent: " + process.why_no_stacks);
  }
}

// What is known of the end of a rank that left no stack.
std::optional<Suspect> blame_ended(const Process& lead, const Process* launcher) {
  const int status = launcher != nullptr ? launcher->job->wait_status : -1;
  if (status >= 0 && WIFSIGNALED(status)) {
    const bool is_follower = WTERMSIG(status) == SIGTERM || launcher->job->timed_out != 0;
    return Suspect{{},
                   {},
                   "is dead: it " + describe_status(status),
                   is_follower ? Weight::hint : Weight::dead};
  }
  const std::optional<int64_t> code = status >= 0 ? WEXITSTATUS(status) : lead.exit_status;
  if (!code) return std::nullopt;
  return Suspect{{},
                 {},
                 fmt::format("exited with status {} while other ranks still ran", *code),
                 *code != 0 ? Weight::dead : Weight::hint};
}

void blame_missing(Analysis& analysis, bool expects_every_rank) {
  const record::Launcher kind = analysis.processes[analysis.members[0].lead].launcher;
  std::map<int64_t, const Process*> launchers;
  for (const Process& launcher : analysis.launchers) {
    if (launcher.rank && launcher.launcher == kind) launchers[*launcher.rank] = &launcher;
  }
  std::set<std::string_view> hosts_heard;
  int64_t size = 0;
  for (const Process& process : analysis.processes) {
    if (process.is_live) hosts_heard.insert(process.host);
    if (process.observation && process.launcher == kind)
      size = std::max<int64_t>(size, process.observation->job_size);
  }
  std::set<int64_t> known;
  std::vector<Suspect> unheard;
  for (const Member& member : analysis.members) {
    const Process& lead = analysis.processes[member.lead];
    if (member.rank) known.insert(*member.rank);
    if (!member.rank || !lead.threads.empty() || lead.has_crashed()) continue;
    const auto launcher = launchers.find(*member.rank);
    const bool has_launcher = launcher != launchers.end();
    if (auto ended = blame_ended(lead, has_launcher ? launcher->second : nullptr)) {
      analysis.suspects.push_back({member.lead, member.rank, ended->why, ended->weight});
    } else if (has_launcher) {
      analysis.suspects.push_back({member.lead, member.rank,
                                   "is dead or silent: its sonde run did not answer",
                                   Weight::vanished});
    } else if (hosts_heard.contains(lead.host)) {
      analysis.suspects.push_back(
          {member.lead, member.rank,
           "is dead or silent: it left neither a stack nor an exit status, as after SIGKILL",
           Weight::vanished});
    } else {
      unheard.push_back(
          {member.lead, member.rank, "is dead or silent: its host sent no stacks", Weight::silent});
    }
  }
  const size_t heard = analysis.members.size() - unheard.size();
  for (int64_t rank = 0; expects_every_rank && rank < std::min(size, kLargestJob); ++rank) {
    if (known.contains(rank)) continue;
    unheard.push_back({{}, rank, "is dead or silent: there is no snapshot of it", Weight::silent});
  }
  // When most are missing, they have rather not been asked.
  if (unheard.size() < heard) {
    std::ranges::move(unheard, std::back_inserter(analysis.suspects));
  } else if (!unheard.empty()) {
    analysis.notes.push_back(
        fmt::format("There are no stacks of {}. To cover every node, start sonde on each.",
                    ranks_text(unheard)));
  }
}

}  // namespace

void blame_absent(Analysis& analysis, bool expects_every_rank) {
  for (const Member& member : analysis.members) {
    for (const size_t index : member.processes) blame_state(analysis, member, index);
  }
  blame_missing(analysis, expects_every_rank);
}

}  // namespace sonde::stacks
