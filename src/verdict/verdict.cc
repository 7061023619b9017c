#include "verdict/verdict.h"

#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "stacks/names.h"

namespace sonde::verdict {
namespace {

using stacks::Process;
using stacks::Suspect;
using stacks::Weight;

// How the job's `sonde run`s saw it end.
struct Ending {
  const Process* failed = nullptr;
  const Process* oom_killed = nullptr;
  bool timed_out = false;
  bool is_running = false;
};

bool was_killed(int status) {
  return status >= 0 &&
         (WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 128 + SIGKILL);
}

// Whether a process gives itself the signal that ended the job, as a rule.
bool has_faulted(const record::Job& job) {
  const std::array faults = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
  return job.ending_ns == 0 && std::ranges::count(faults, WTERMSIG(job.wait_status)) > 0;
}

std::string describe_end(const record::Job& job) {
  const bool has_lingered = job.ending_ns != 0 && WTERMSIG(job.wait_status) != SIGTERM;
  return (has_lingered ? "was sent SIGTERM, and then " : "") +
         stacks::describe_status(job.wait_status);
}

Ending find_ending(const stacks::Analysis& analysis) {
  Ending ending;
  for (const Process& launcher : analysis.launchers) {
    const record::Job& job = *launcher.job;
    ending.timed_out |= job.timed_out != 0;
    ending.is_running |= job.wait_status < 0;
    if (job.wait_status <= 0 || job.timed_out != 0) continue;
    if (ending.failed == nullptr || was_killed(job.wait_status)) ending.failed = &launcher;
    if (job.oom_kills > 0 && (ending.oom_killed == nullptr || was_killed(job.wait_status)))
      ending.oom_killed = &launcher;
  }
  return ending;
}

class Judge {
 public:
  Judge(const Evidence& evidence, const std::string& folder)
      : stacks_(evidence.stacks),
        logs_(evidence.logs),
        backlogs_(evidence.backlogs),
        symptoms_(evidence.symptoms),
        folder_(folder),
        ending_(find_ending(stacks_)),
        suspect_(stacks_.suspects.empty() ? nullptr : stacks_.suspects.data()) {}

  Verdict run() {
    verdict_.outcome = outcome();
    add_stacks();
    add_log();
    add_backlogs();
    add_ending();
    if (verdict_.summary.empty()) verdict_.summary = plain_summary();
    for (const Process& process : stacks_.processes) {
      if (verdict_.host.empty() && verdict_.rank && process.rank == verdict_.rank)
        verdict_.host = process.host;
    }
    add_devices();
    return std::move(verdict_);
  }

 private:
  std::string_view category() const {
    return logs_.cause ? std::string_view(logs_.cause->rule->category) : "";
  }

  std::string outcome() const {
    const bool has_vanished = suspect_ != nullptr && suspect_->weight == Weight::vanished;
    const bool is_logged_kill = category() == "out-of-memory" && !logs_.cause->rule->is_ascends &&
                                logs_.cause->rule->role != logs::Role::cause;
    if (!stacks_.groups.empty()) return "crash";
    if (ending_.oom_killed != nullptr) return "killed";
    if (ending_.timed_out) return "hang";
    if (is_logged_kill ||
        (ending_.failed != nullptr && was_killed(ending_.failed->job->wait_status)) ||
        (has_vanished && ending_.failed == nullptr))
      return "killed";
    if (!stacks_.launchers.empty() && ending_.failed == nullptr && !ending_.is_running) return "ok";
    if (category() == "host-crash") return "crash";
    if (category() == "collective-timeout") return "hang";
    if (ending_.failed != nullptr && WIFSIGNALED(ending_.failed->job->wait_status) &&
        suspect_ == nullptr && !logs_.cause)
      return "killed";
    const bool has_exited = suspect_ != nullptr && suspect_->weight >= Weight::vanished &&
                            suspect_->weight != Weight::halted &&
                            suspect_->weight != Weight::deadlock;
    if (!has_exited &&
        (suspect_ != nullptr || (!stacks_.places.empty() && ending_.failed == nullptr)))
      return "hang";
    return logs_.cause || ending_.failed != nullptr || has_exited ? "error" : "ok";
  }

  void add_crash(const Process& process) {
    const stacks::Thread* thread = process.crashed_thread();
    if (thread == nullptr) return;
    if (const std::string why = explain_signal(process, *thread); !why.empty())
      verdict_.evidence.push_back(why);
    if (const std::string place = python_place_of(process, *thread); !place.empty())
      verdict_.evidence.push_back(fmt::format("Python was in {}.", place));
  }

  void add_stacks() {
    if (verdict_.outcome == "ok" ||
        (stacks_.groups.empty() && stacks_.members.empty() && stacks_.flights.empty()))
      return;
    if (suspect_ != nullptr) {
      verdict_.rank = suspect_->rank;
      verdict_.summary = fmt::format("{} {}.", describe(stacks_, *suspect_), suspect_->why);
      if (suspect_->process) verdict_.host = stacks_.processes[*suspect_->process].host;
    }
    if (!stacks_.groups.empty()) add_crash(stacks_.processes[stacks_.groups[0].members[0]]);
    for (const stacks::Place& place :
         std::span(stacks_.places).first(std::min<size_t>(stacks_.places.size(), 3))) {
      verdict_.evidence.push_back(fmt::format("In {}: {}.", stacks_.members[place.members[0]].place,
                                              members_text(stacks_, place.members)));
    }
    verdict_.next_steps.push_back("See all stacks with: sonde analyze " + folder_);
  }

  // An error that a rank logged comes before the crash or the hang that it led to.
  void add_log() {
    if (!logs_.cause) return;
    const logs::Finding& cause = *logs_.cause;
    const bool is_effect = category() == "host-crash" || category() == "collective-timeout" ||
                           cause.rule->role < logs::Role::wrapper;
    const std::string line = fmt::format("{}:{}: {}", logs_.scan.files[cause.file], cause.line,
                                         shortened(cause.text, 300));
    verdict_.evidence.insert(is_effect ? verdict_.evidence.end() : verdict_.evidence.begin(), line);
    if (verdict_.outcome == "ok" || (is_effect && suspect_ != nullptr)) return;
    if (!verdict_.summary.empty())
      verdict_.evidence.insert(verdict_.evidence.begin() + 1, verdict_.summary);
    if (logs_.blamed_rank() && logs_.blamed_rank() != verdict_.rank) {
      verdict_.rank = logs_.blamed_rank();
      verdict_.host = logs_.suspects.empty() ? cause.host : "";
    }
    verdict_.summary = headline(cause) + '.';
    if (!logs_.suspects.empty())
      verdict_.summary +=
          fmt::format(" {} {}.", numbered("Rank", logs_.suspects), logs_.why_suspected);
    if (const std::string site = site_text(logs_); !site.empty())
      verdict_.evidence.push_back("On the device: " + site + '.');
    verdict_.next_steps.insert(
        verdict_.next_steps.begin(),
        {logs_.advice, "See the follow-on errors with: sonde logs " + folder_});
  }

  // Ranks that are stuck in the same kernel make one line.
  void add_backlogs() {
    constexpr size_t kMostLines = 6;
    if (verdict_.outcome == "ok" && !ending_.is_running) return;
    std::vector<std::pair<const trace::Backlog*, std::vector<int64_t>>> lines;
    for (const trace::Backlog& backlog : backlogs_) {
      auto line = std::ranges::find_if(lines, [&](const auto& other) {
        return backlog.rank && other.first->kernel == backlog.kernel &&
               other.first->is_certain == backlog.is_certain;
      });
      if (line == lines.end()) line = lines.insert(line, {&backlog, {}});
      if (backlog.rank) line->second.push_back(*backlog.rank);
    }
    std::ranges::stable_sort(lines, {}, [](const auto& line) { return line.second.size(); });
    for (const auto& [backlog, ranks] :
         std::span(lines).first(std::min(lines.size(), kMostLines))) {
      const std::string who =
          ranks.empty() ? fmt::format("pid {}", backlog->pid) : numbered("rank", ranks);
      const std::string more =
          backlog->count > 1 ? fmt::format(", with {} more launched after it", backlog->count - 1)
                             : "";
      verdict_.evidence.push_back(fmt::format(
          "Kernel {} ({}, {}) was launched and {}{}.", shortened(backlog->kernel, 120), who,
          backlog->where,
          backlog->is_certain ? "never finished" : "its end, if any, was not yet flushed", more));
    }
  }

  // A device that failed comes before what the job made of it.
  void add_devices() {
    constexpr size_t kMostLines = 6;
    for (const devices::Symptom& symptom :
         std::span(symptoms_).first(std::min(symptoms_.size(), kMostLines))) {
      if (verdict_.outcome == "ok" && !ending_.is_running && !symptom.is_grave) continue;
      const bool is_cause =
          &symptom == symptoms_.data() && symptom.is_grave && verdict_.outcome != "ok";
      if (is_cause) {
        verdict_.evidence.insert(verdict_.evidence.begin(),
                                 std::exchange(verdict_.summary, symptom.text));
        if (std::exchange(verdict_.host, symptom.host) != symptom.host) verdict_.rank.reset();
      } else {
        verdict_.evidence.push_back(symptom.text);
      }
      std::vector<std::string>& steps = verdict_.next_steps;
      if (!symptom.advice.empty() && std::ranges::count(steps, symptom.advice) == 0)
        steps.insert(is_cause ? steps.begin() : steps.end(), symptom.advice);
    }
  }

  void add_ending() {
    const Process* launcher = ending_.oom_killed != nullptr ? ending_.oom_killed : ending_.failed;
    if (launcher == nullptr) return;
    if (!verdict_.rank) verdict_.rank = launcher->rank;
    if (verdict_.host.empty() && verdict_.rank == launcher->rank) verdict_.host = launcher->host;
    verdict_.evidence.push_back(
        fmt::format("{} {}.", launcher->rank ? fmt::format("Rank {}", *launcher->rank) : "The job",
                    describe_end(*launcher->job)));
    if (ending_.oom_killed != nullptr) {
      verdict_.evidence.push_back(fmt::format("Its cgroup counted {} during the run.",
                                              counted(launcher->job->oom_kills, "OOM kill")));
      if (verdict_.outcome != "killed") return;
      verdict_.summary =
          "The OOM killer ended it: the job used more memory than its cgroup allows.";
      verdict_.next_steps.insert(
          verdict_.next_steps.begin(),
          "Ask for more memory, or use fewer ranks or workers on each node.");
    } else if (verdict_.outcome == "killed" && launcher->job->oom_kills == 0 &&
               !has_faulted(*launcher->job)) {
      verdict_.evidence.emplace_back(
          "Its cgroup counted no OOM kill, so a user, the scheduler or a launcher sent the "
          "signal.");
    } else if (logs_.scan.files.empty() && stacks_.groups.empty()) {
      verdict_.next_steps.emplace_back(
          "Run it with sonde run --log, so that its output is evidence too.");
    }
  }

  std::string plain_summary() const {
    if (verdict_.outcome == "ok")
      return ending_.is_running ? "No failure is on record, and the job has not ended."
                                : "No failure is on record.";
    if (verdict_.outcome == "hang") return "The job did not finish, and no rank stands out.";
    if (verdict_.outcome == "crash") return "A process crashed.";
    return fmt::format("The job {}.",
                       ending_.failed != nullptr ? describe_end(*ending_.failed->job) : "failed");
  }

  const stacks::Analysis& stacks_;
  const logs::Diagnosis& logs_;
  const std::vector<trace::Backlog>& backlogs_;
  const std::vector<devices::Symptom>& symptoms_;
  const std::string& folder_;
  Ending ending_;
  const Suspect* suspect_;
  Verdict verdict_;
};

}  // namespace

Verdict judge(const Evidence& evidence, const std::string& folder) {
  return Judge(evidence, folder).run();
}

}  // namespace sonde::verdict
