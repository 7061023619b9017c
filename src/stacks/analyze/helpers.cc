// The failures of what is neither a rank nor a job's first process: a script's commands, workers
// and threads. Most are got over, so one counts as an end only if its owner failed right after it.
#include <set>

#include "stacks/analyze/exceptions.h"
#include "stacks/analyze/exits.h"

namespace sonde::stacks {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;

// A rank's first process, or the one that `sonde run` has started on a host.
struct Principal {
  std::optional<int64_t> failed_ns;
  bool is_script = false;
  const Process* exit = nullptr;
};

// A wrapper such as `timeout`, or an inner script, has started before its command, and ends right
// after it.
bool is_or_is_below(const Process& process, const Process& exit, const record::FailedChild& child) {
  const int64_t end_ns = process.exit_ns.value_or(*exit.time_ns);
  return process.pid == child.pid || process.parent == child.pid ||
         (process.pid > child.pid && child.reaped_ns >= end_ns &&
          child.reaped_ns - end_ns < kSecondNs / 20 && process.exit_status == child.status &&
          child.status != 1);
}

class HelperFinder {
 public:
  HelperFinder(const Analysis& analysis, std::vector<Finding>& findings)
      : analysis_(analysis), findings_(findings) {
    for (const Process& exit : analysis.exits) exits_[exit.source] = &exit;
    for (const Process& supervisor : analysis.supervisors) note_supervisor(supervisor);
    for (const Process& process : analysis.processes) {
      if (is_owner(process)) note_owner(process);
    }
  }

  void run() {
    std::map<Key, std::pair<const Process*, const Process*>> causes;
    for (const Process& process : analysis_.processes) {
      const auto exit = exits_.find(process.exit_source);
      if (exit == exits_.end() || is_owner(process) || process.exit_status == 0) continue;
      if (!has_ended_owner(process, *exit->second)) {
        if (is_workers_failure(*exit->second))
          add_remark(process, *exit->second, Kind::worker_failed);
        continue;
      }
      // Of workers the first has failed by itself, and of commands the last was not got over.
      auto& [known, known_exit] = causes[key_of(process)];
      const bool is_worker = is_workers_failure(*exit->second);
      if (known == nullptr || (is_worker != is_workers_failure(*known_exit)
                                   ? is_worker
                                   : is_worker == (exit->second->time_ns < known_exit->time_ns)))
        std::tie(known, known_exit) = std::pair(&process, exit->second);
    }
    for (const auto& [key, cause] : causes) {
      findings_.push_back(exit_finding(*cause.first, *cause.second));
      findings_.back().basis = job::Basis::inferred;
    }
    for (const Process& thread : analysis_.failed_threads)
      add_remark(thread, thread, Kind::thread_failed);
  }

 private:
  using Key = std::tuple<std::string_view, std::optional<int64_t>, int64_t>;

  static Key key_of(const Process& process) {
    return {process.host, process.rank, process.rank ? process.attempt : 0};
  }

  bool is_owner(const Process& process) const {
    return process.rank ? !process.inherits_rank
                        : children_.contains({process.host, process.pid.value_or(0)}) ||
                              analysis_.supervisors.empty();
  }

  void note_supervisor(const Process& supervisor) {
    const Supervision& seen = *supervisor.supervision;
    children_.emplace(supervisor.host, seen.job.child);
    if (seen.job.wait_status <= 0 || seen.watch.ended_ns <= 0) return;
    job_failed_ns_[supervisor.host] = seen.watch.ended_ns;
    if (!supervisor.rank)
      owners_[key_of(supervisor)] = {seen.watch.ended_ns, seen.watch.is_script != 0};
  }

  // A launcher kills a rank's script along with the rest when the program in it aborts.
  void note_owner(const Process& process) {
    Principal& owner = owners_[key_of(process)];
    const auto exit = exits_.find(process.exit_source);
    owner.is_script |= process.is_shell();
    if (exit != exits_.end()) owner.exit = exit->second;
    if (process.exit_status == 0 || process.has_crashed()) {
      owner.failed_ns.reset();
    } else if (owner.exit != nullptr || process.exit_ns) {
      owner.failed_ns = owner.exit != nullptr ? owner.exit->time_ns : process.exit_ns;
    } else if (process.is_shell() && job_failed_ns_.contains(process.host)) {
      owner.failed_ns = process.sigterm_ns.value_or(job_failed_ns_.at(process.host));
    }
  }

  bool has_ended_owner(const Process& process, const Process& exit) const {
    const auto found = owners_.find(key_of(process));
    if (found == owners_.end() || !found->second.failed_ns ||
        *exit.time_ns > *found->second.failed_ns)
      return false;
    const Finding finding = exit_finding(process, exit);
    if (finding.kind == Kind::exited && !finding.site.is_known()) return false;
    const Principal& owner = found->second;
    const std::optional<record::FailedChild> child =
        owner.exit != nullptr ? owner.exit->failure->child : std::nullopt;
    if (owner.is_script && owner.exit != nullptr)
      return child && is_or_is_below(process, exit, *child) &&
             (child->status == (owner.exit->failure->status & 0xff) ||
              *owner.failed_ns - child->reaped_ns < 2 * kSecondNs);
    const int64_t delay_ns = *owner.failed_ns - process.exit_ns.value_or(*exit.time_ns);
    const Finding own =
        owner.exit != nullptr ? exit_finding(*owner.exit, *owner.exit) : Finding{Kind::exited};
    const bool has_own_reason = own.kind == Kind::raised
                                    ? own.argument<int64_t>("relays") == nullptr
                                    : own.kind != Kind::exited;
    if (is_workers_failure(exit) && !owner.is_script)
      return !has_own_reason || delay_ns < 10 * kSecondNs;
    if (owner.exit != nullptr && !(child && is_or_is_below(process, exit, *child))) return false;
    const bool is_killed = !process.exit_ns;
    return !has_own_reason && delay_ns < (is_killed ? 5 : 2) * kSecondNs &&
           (own.kind == Kind::raised || !own.site.is_known() || delay_ns < kSecondNs / 4);
  }

  void add_remark(const Process& process, const Process& exit, Kind kind) {
    const Exception* exception = telling_exception(exit);
    if (exception == nullptr || is_relaying(*exception)) return;
    findings_.push_back(exit_finding(process, exit));
    findings_.back().kind = kind;
  }

  const Analysis& analysis_;
  std::vector<Finding>& findings_;
  std::map<std::string_view, const Process*> exits_;
  std::set<std::pair<std::string_view, int64_t>> children_;
  std::map<std::string_view, int64_t> job_failed_ns_;
  std::map<Key, Principal> owners_;
};

}  // namespace

void add_helpers(const Analysis& analysis, std::vector<Finding>& findings) {
  if (!analysis.exits.empty() || !analysis.failed_threads.empty())
    HelperFinder(analysis, findings).run();
}

}  // namespace sonde::stacks
