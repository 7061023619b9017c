// How each process ended, from its own records or from the status that its `sonde run` saw.
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "stacks/analyze/circumstances.h"
#include "stacks/analyze/exits.h"
#include "stacks/analyze/site.h"
#include "stacks/device_fault.h"
#include "stacks/names.h"
#include "unwind/python.h"

namespace sonde::stacks {
namespace {

// A communication library's own thread aborts when a peer fails or does not answer.
bool is_communication_abort(const Process& process, const Thread& thread) {
  const auto is_theirs = [](const Frame& frame) {
    return std::ranges::any_of(job::kRuntimes, [&](const job::Runtime& runtime) {
      return !runtime.namespaces.prefix_of(frame.levels->back().function).empty();
    });
  };
  return first_frame_of(process, thread, job::Owner::user) == thread.frames.size() &&
         abort_reason(thread) != "abort.heap" && std::ranges::any_of(thread.frames, is_theirs);
}

// The dump is of the device, and stands for the process that ran the kernel.
Finding device_fault_finding(const Process& core, const job::Roster& roster) {
  const DeviceFault& fault = *core.device_fault;
  Finding finding = finding_about(core, Kind::kernel_faulted);
  finding.subject = {.host = fault.host, .pid = fault.pid};
  if (const job::Identity* owner = fault.pid ? roster.find(fault.host, *fault.pid) : nullptr) {
    finding.subject.ranks = job::RankSet::of(owner->rank);
    finding.subject.is_helper = owner->is_helper;
    finding.when.attempt = owner->attempt;
  }
  finding.site = site_of(core, core.threads[0]);
  finding.site.callee.clear();
  const bool has_line = finding.site.line != 0;
  if (!fault.is_precise) finding.basis = job::Basis::inferred;
  finding.arguments = {
      {"kernel", kernel_title(fault.kernel)},
      {"inside", job::nested(has_line ? site_message(finding.site) : job::Message())},
      {"error", job::nested(fault_message(fault))},
      {"origin", job::nested({has_line && !fault.is_precise ? "origin.imprecise" : ""})},
      {"advice", job::nested({has_line ? "kernel-advice.code" : "kernel-advice.lines"})}};
  return finding;
}

// Even a handler that hangs ends at last, when the job is told to.
bool has_lingered_in_handler(const Process& process) {
  constexpr int64_t kLongestHandlerNs = 2'000'000'000;
  const int64_t last_ns = std::max(process.exit_ns, process.sigterm_ns).value_or(0);
  return process.aftermath == Aftermath::handler_never_returned ||
         (process.time_ns && last_ns - *process.time_ns > kLongestHandlerNs);
}

Finding crash_finding(const Process& process) {
  const Thread* thread = process.crashed_thread();
  const int signal = process.signal ? process.signal->number : 0;
  Finding finding =
      finding_about(process, signal == SIGABRT ? Kind::aborted : Kind::crashed, thread);
  finding.arguments = {{"signal", signal != 0 ? signal_name(signal) : ""}};
  if (has_lingered_in_handler(process)) finding.arguments.push_back({"is_in_handler", int64_t{1}});
  if (thread == nullptr) return finding;
  finding.site = site_of(process, *thread);
  finding.arguments.push_back({"explanation", job::nested(explain_signal(process, *thread))});
  std::ranges::move(circumstance_arguments(process), std::back_inserter(finding.arguments));
  if (signal == SIGABRT && is_communication_abort(process, *thread))
    finding.kind = Kind::aborted_in_communication;
  if (finding.kind == Kind::aborted_in_communication && !finding.site.is_in_users_code())
    finding.site = {};
  return finding;
}

// Shells and launchers pass a signal on as a status of 128 more.
Finding status_finding(Finding finding, int wait_status, bool relays) {
  const int code = WIFSIGNALED(wait_status) ? 0 : WEXITSTATUS(wait_status);
  int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  if (code == 128 + SIGKILL || (relays && is_fault_signal(code - 128))) {
    signal = code - 128;
    finding.basis = job::Basis::inferred;
  }
  finding.kind = signal == 0               ? Kind::exited
                 : signal == SIGKILL       ? Kind::sigkilled
                 : is_fault_signal(signal) ? Kind::crashed
                                           : Kind::signalled;
  finding.arguments = {{"status", int64_t{code}},
                       {"signal", signal != 0 ? signal_name(signal) : ""}};
  if (finding.kind == Kind::crashed && code != 0)
    finding.arguments.push_back(
        {"explanation", job::nested({"exit-status.relayed", {{"status", int64_t{code}}}})});
  return finding;
}

class EndFinder {
 public:
  EndFinder(const Analysis& analysis, std::vector<Finding>& findings)
      : analysis_(analysis), findings_(findings) {
    for (const Process& exit : analysis.exits) exits_[exit.source] = &exit;
    for (const Process& process : analysis.processes) {
      if (process.is_live) hosts_seen_.insert(process.host);
    }
    for (const Process& supervisor : analysis.supervisors) note_supervisor(supervisor);
  }

  void run() {
    for (const Group& group : analysis_.groups) {
      for (const size_t index : group.members) {
        const Process& process = analysis_.processes[index];
        findings_.push_back(process.device_fault ? device_fault_finding(process, analysis_.roster)
                                                 : crash_finding(process));
        findings_.back().signature = std::to_string(group.members[0]);
      }
    }
    for (const Process& process : analysis_.processes) add_end(process);
    for (const Process& supervisor : analysis_.supervisors) {
      if (!explained_.contains(&supervisor)) add_status(supervisor, nullptr);
    }
    add_unheard();
  }

 private:
  void note_supervisor(const Process& supervisor) {
    by_child_[{supervisor.host, supervisor.supervision->job.child}] = &supervisor;
    if (const int64_t ended_ns = supervisor.supervision->watch.ended_ns; ended_ns > 0)
      job_ends_[supervisor.host] = ended_ns;
    if (supervisor.rank) by_rank_[*supervisor.rank] = &supervisor;
    if (!supervisor.rank && supervisor.supervision->job.wait_status >= 0)
      hosts_seen_.insert(supervisor.host);
  }

  // Null unless the process is the one that a `sonde run` started.
  const Process* supervisor_of(const Process& process) const {
    const auto by_rank = by_rank_.find(process.rank.value_or(-1));
    if (by_rank != by_rank_.end())
      return by_rank->second->supervision->job.child == process.pid ? by_rank->second : nullptr;
    const auto found = by_child_.find({process.host, process.pid.value_or(0)});
    return found == by_child_.end() ? nullptr : found->second;
  }

  void add_end(const Process& process) {
    const Process* supervisor = supervisor_of(process);
    const bool is_rank = process.rank && !process.inherits_rank;
    if (supervisor != nullptr) explained_.insert(supervisor);
    if (!is_rank && supervisor == nullptr && !stands_alone(process)) return;
    // A process may crash as it shuts down after its real failure.
    const bool is_explained = add_explained_exit(process);
    if (process.has_crashed()) return;
    if (process.sigterm_ns) add(process, Kind::got_sigterm).when.end_ns = process.sigterm_ns;
    if (is_explained) return;
    if (process.exit_status) {
      add_exit(process);
    } else if (supervisor != nullptr && supervisor->supervision->job.wait_status >= 0) {
      add_status(*supervisor, &process);
    } else if (process.has_ended() || (is_rank && process.threads.empty() && is_overdue(process))) {
      Finding& finding = add(process, Kind::vanished);
      finding.when.end_ns.reset();
      finding.basis = job::Basis::inferred;
    }
  }

  // A vendor's dump, or a process that the user named. Other unranked ones are a script's commands.
  bool stands_alone(const Process& process) const {
    return analysis_.supervisors.empty() &&
           (!process.marks_signal_frames || analysis_.processes.size() == 1);
  }

  // It should have left a stack or a status by now, as its neighbours have.
  bool is_overdue(const Process& process) const {
    return process.attempt < analysis_.roster.last_attempt() ||
           (!by_rank_.contains(*process.rank) && hosts_seen_.contains(process.host));
  }

  void add_exit(const Process& process) {
    const int code = static_cast<int>(*process.exit_status & 0xff);
    Finding finding = finding_about(process, Kind::finished);
    finding.when.end_ns = process.exit_ns;
    if (code != 0)
      finding = status_finding(finding, code << 8, !process.rank || process.is_shell());
    if (finding.kind == Kind::exited) note_idleness(process, finding);
    if (code != 0 || process.rank) findings_.push_back(std::move(finding));
  }

  // A program may catch SystemExit, or print an exception, and go on. So without a status, one
  // counts only if the process was ended right afterwards, or is known to be on its way out.
  const Process* exit_of(const Process& process) const {
    constexpr int64_t kSoonNs = 30'000'000'000;
    const auto found = exits_.find(process.exit_source);
    if (found == exits_.end() || process.exit_status.value_or(1) % 256 == 0) return nullptr;
    const Process& exit = *found->second;
    const record::Reason reason = exit.failure->reason;
    const auto job_end = job_ends_.find(process.host);
    const int64_t end_ns =
        process.has_crashed()
            ? process.time_ns.value_or(INT64_MAX)
            : process.sigterm_ns.value_or(job_end != job_ends_.end() ? job_end->second : INT64_MAX);
    const bool is_final =
        process.exit_status || reason == record::Reason::failing_exit ||
        (reason == record::Reason::uncaught_exception && unwind::is_python_binary(process.program));
    return is_final || end_ns - *exit.time_ns < kSoonNs ? &exit : nullptr;
  }

  static void note_idleness(const Process& process, Finding& finding) {
    constexpr int64_t kLongestShutdownNs = 20'000'000'000;
    if (!process.idle || *finding.when.end_ns - process.idle->end_ns >= kLongestShutdownNs) return;
    if (finding.kind == Kind::exited && !finding.site.is_known())
      finding.kind = Kind::exited_after_waiting;
    if (finding.kind == Kind::exited_after_waiting || finding.kind == Kind::raised)
      finding.when.begin_ns = process.idle->begin_ns;
  }

  // False if its exit has no stack that tells more than the status.
  bool add_explained_exit(const Process& process) {
    const Process* exit = exit_of(process);
    if (exit == nullptr) return false;
    Finding finding = exit_finding(process, *exit);
    const auto* words = finding.argument<std::string>("words");
    const bool is_bare = finding.kind == Kind::exited && !finding.site.is_known() &&
                         words == nullptr && !finding.has_message("disk") &&
                         !finding.has_message("memory");
    if (is_bare && (process.exit_status || process.has_crashed())) return false;
    // A launcher's own thread does that when another rank has died.
    if (finding.kind == Kind::sigkilled && !finding.site.is_in_users_code()) return false;
    note_idleness(process, finding);
    findings_.push_back(std::move(finding));
    return true;
  }

  void add_status(const Process& supervisor, const Process* child) {
    const Supervision& seen = *supervisor.supervision;
    if (seen.job.wait_status < 0 || (seen.job.wait_status == 0 && !supervisor.rank)) return;
    Finding finding = finding_about(child != nullptr ? *child : supervisor, Kind::finished);
    if (child == nullptr) finding.subject.pid = seen.job.child;
    finding.source = {supervisor.source};
    finding.when = {.end_ns = seen.watch.ended_ns > 0 ? std::optional(seen.watch.ended_ns)
                                                      : std::nullopt};
    findings_.push_back(seen.job.wait_status == 0
                            ? finding
                            : status_finding(finding, seen.job.wait_status,
                                             seen.watch.is_script != 0 || !supervisor.rank));
    // Lightning's rank 0 starts the others, and kills them and itself when one dies.
    if (child != nullptr && child->rank && !supervisor.rank)
      findings_.back().arguments.push_back({"starts_ranks", int64_t{1}});
  }

  // Only worth saying once others were looked at.
  void add_unheard() {
    if (analysis_.members.empty() || analysis_.roster.ranks.empty()) return;
    std::vector<int64_t> heard;
    for (const Member& member : analysis_.members) {
      if (member.rank && !analysis_.processes[member.lead].threads.empty())
        heard.push_back(*member.rank);
    }
    for (const Finding& finding : findings_) {
      const bool is_end =
          finding.kind_class() == job::KindClass::end || finding.kind == Kind::finished;
      if (is_end && !finding.subject.ranks.empty()) heard.push_back(finding.subject.ranks.first());
    }
    job::RankSet all = job::RankSet::between(0, analysis_.roster.size - 1);
    all.add(analysis_.roster.ranks);
    if (job::RankSet unheard = all.without(job::RankSet(std::move(heard))); !unheard.empty())
      findings_.push_back({Kind::unheard, {std::move(unheard)}});
  }

  Finding& add(const Process& process, Kind kind) {
    return findings_.emplace_back(finding_about(process, kind));
  }

  const Analysis& analysis_;
  std::vector<Finding>& findings_;
  std::map<std::string_view, const Process*> exits_;
  std::map<std::pair<std::string_view, int64_t>, const Process*> by_child_;
  std::map<int64_t, const Process*> by_rank_;
  std::map<std::string_view, int64_t> job_ends_;
  std::set<std::string_view> hosts_seen_;
  std::set<const Process*> explained_;
};

}  // namespace

void add_ends(const Analysis& analysis, std::vector<Finding>& findings) {
  EndFinder(analysis, findings).run();
}

}  // namespace sonde::stacks
