// What each `sonde run` saw of its part of the job.
#include <unistd.h>

#include "base/system.h"
#include "base/task_state.h"
#include "stacks/analyze/findings.h"
#include "stacks/names.h"
#include "stacks/read/live/process_table.h"

namespace sonde::stacks {
namespace {

bool is_alive(int pid) {
  const std::string status = proc_file(pid, "status");
  const std::string_view state = status_field(status, "State");
  return !state.empty() && state[0] != 'Z' && state[0] != 'X';
}

// The job goes on if only its `sonde run` was killed.
bool runs_here(const Process& supervisor) {
  const int pid = static_cast<int>(*supervisor.pid);
  const int child = supervisor.supervision->job.child;
  if (is_alive(pid) && is_sonde(pid)) return true;
  const std::string block = proc_file(child, "environ");
  return record::find_variable(block, record::kLauncherVariable) == std::to_string(pid);
}

bool is_here(const Process& supervisor) {
  const std::string& space = supervisor.supervision->pid_space;
  return space.empty() ? supervisor.host == host_name() : space == pid_space();
}

// Another host's clock may be minutes off, so its heartbeat decides only clear cases.
Kind unended_state(const Process& supervisor, int64_t heard_ns) {
  const Supervision& seen = *supervisor.supervision;
  const Kind running = seen.watch.silence_ns > 0 ? Kind::job_silent : Kind::job_running;
  if (is_here(supervisor)) return runs_here(supervisor) ? running : Kind::job_lost;
  if (seen.watch.written_ns <= 0) return Kind::job_unheard;
  const int64_t age = wall_clock_ns() - heard_ns;
  if (age > 10 * record::kHeartbeatNs) return Kind::job_lost;
  return age < 2 * record::kHeartbeatNs || running == Kind::job_silent ? running
                                                                       : Kind::job_unheard;
}

// One `sonde run` on each host writes its file again and again.
std::map<std::string_view, int64_t> heartbeats(std::span<const Process> processes) {
  std::map<std::string_view, int64_t> heard;
  for (const Process& own : processes) {
    if (own.supervision)
      heard[own.host] = std::max(heard[own.host], own.supervision->watch.written_ns);
  }
  return heard;
}

// If the command has outlived its `sonde run`, its own record has the status. A rank's does not
// count: the launcher takes the rank for dead, and ends the job.
class OwnExits {
 public:
  explicit OwnExits(std::span<const Process> processes) {
    for (const Process& process : processes) {
      if (process.pid && process.exit_status && !process.has_crashed())
        by_place_[{*process.pid, process.host}] = &process;
    }
  }

  const Process* of_command(const Process& supervisor) const {
    const auto found = by_place_.find({supervisor.supervision->job.child, supervisor.host});
    return supervisor.rank || found == by_place_.end() ? nullptr : found->second;
  }

 private:
  std::map<std::pair<int64_t, std::string_view>, const Process*> by_place_;
};

class JobStates {
 public:
  JobStates(const Process& supervisor, std::vector<Finding>& findings)
      : supervisor_(supervisor),
        job_(supervisor.supervision->job),
        watch_(supervisor.supervision->watch),
        findings_(findings) {}

  void add_state(int64_t heard_ns, const OwnExits& exits) {
    if (job_.wait_status >= 0) return add_end(job_.wait_status, watch_.ended_ns);
    const Kind state = unended_state(supervisor_, heard_ns);
    const Process* command = state == Kind::job_lost ? exits.of_command(supervisor_) : nullptr;
    if (command != nullptr)
      return add_end(static_cast<int>(*command->exit_status & 0xff) << 8,
                     command->exit_ns.value_or(0));
    add(state, 0, {{"silence", silence()}, {"is_here", int64_t{is_here(supervisor_)}}}).basis =
        job::Basis::inferred;
  }

  void add_orders() {
    if (job_.timed_out != 0) {
      Finding& order = add(Kind::timeout_order, job_.ending_ns, {{"silence", silence()}});
      order.subject.ranks = {};
      if (watch_.silent_since_ns > 0) order.when.begin_ns = watch_.silent_since_ns;
    } else if (job_.ending_ns > 0) {
      add(Kind::termination_order, job_.ending_ns);
    }
    if (watch_.interrupted_ns > 0) add(Kind::interruption, watch_.interrupted_ns);
  }

  void add_oom_count() {
    if (job_.oom_kills > 0) add(Kind::oom_kill, 0, {{"kills", int64_t{job_.oom_kills}}});
    if (job_.oom_kills > 0 && watch_.memory_limit != record::Watch::unknown)
      findings_.back().arguments.push_back(
          {"is_cgroups", int64_t{watch_.memory_limit == record::Watch::cgroup}});
    if (job_.oom_kills == 0) add(Kind::no_oom_kill, 0);
  }

 private:
  void add_end(int wait_status, int64_t time_ns) {
    if (wait_status == 0) {
      add(Kind::job_succeeded, time_ns, {{"is_script", int64_t{watch_.is_script}}});
    } else {
      add(Kind::job_failed, time_ns, {{"status", job::nested(status_message(wait_status))}});
    }
  }

  std::string silence() const {
    return watch_.silence_ns > 0 ? fmt::format("{:g}", 1e-9 * watch_.silence_ns) : "";
  }

  Finding& add(Kind kind, int64_t time_ns, std::vector<job::Argument> arguments = {}) {
    return findings_.emplace_back(
        Finding{.kind = kind,
                .subject = {job::RankSet::of(supervisor_.rank), supervisor_.host},
                .arguments = std::move(arguments),
                .when = {.end_ns = time_ns > 0 ? std::optional(time_ns) : std::nullopt},
                .source = {supervisor_.source}});
  }

  const Process& supervisor_;
  const record::Job& job_;
  const record::Watch& watch_;
  std::vector<Finding>& findings_;
};

}  // namespace

bool may_be_running(std::span<const Process> processes) {
  const auto heard = heartbeats(processes);
  return std::ranges::any_of(processes, [&](const Process& own) {
    return own.supervision && own.supervision->job.wait_status < 0 && own.pid &&
           (is_here(own) ? *own.pid != getpid() : own.supervision->watch.written_ns > 0) &&
           unended_state(own, heard.at(own.host)) != Kind::job_lost;
  });
}

void add_job_states(const Analysis& analysis, std::vector<Finding>& findings) {
  const auto heard = heartbeats(analysis.supervisors);
  const OwnExits exits(analysis.processes);
  for (const Process& supervisor : analysis.supervisors) {
    JobStates states(supervisor, findings);
    states.add_state(heard.at(supervisor.host), exits);
    states.add_orders();
    states.add_oom_count();
  }
}

}  // namespace sonde::stacks
