#include "stacks/analyze/findings.h"

#include <algorithm>

#include "base/text.h"
#include "stacks/analyze/exceptions.h"
#include "stacks/analyze/site.h"

namespace sonde::stacks {
namespace {

// The thread that runs is the likeliest to be allocating.
void add_memory_alarm(const Process& process, std::vector<Finding>& findings) {
  const auto merit = [&](const Thread& thread) {
    return std::pair(site_of(process, thread).is_in_users_code(), thread.state == 'R');
  };
  const auto thread = std::ranges::max_element(process.threads, {}, merit);
  if (thread == process.threads.end()) return;
  const record::MemoryAlarm& alarm = *process.failure->alarm;
  Finding& finding =
      findings.emplace_back(finding_about(process, Kind::near_memory_limit, &*thread));
  finding.site = site_of(process, *thread);
  finding.arguments = {{"used", size_text(alarm.used_bytes)},
                       {"limit", size_text(alarm.limit_bytes)}};
}

}  // namespace

Finding finding_about(const Process& process, Kind kind, const Thread* thread) {
  return {.kind = kind,
          .subject = {.ranks = job::RankSet::of(process.rank),
                      .host = process.host,
                      .pid = process.pid,
                      .program = std::string(process.short_name()),
                      .is_helper = process.inherits_rank,
                      .thread = thread != nullptr ? thread->tid : std::nullopt},
          .when = {.end_ns = process.time_ns, .attempt = process.attempt},
          .source = {process.source}};
}

std::vector<Finding> findings_of(const Analysis& analysis) {
  std::vector<Finding> findings;
  findings.reserve(analysis.supervisors.size() + analysis.members.size());
  add_job_states(analysis, findings);
  add_ends(analysis, findings);
  add_helpers(analysis, findings);
  add_positions(analysis, findings);
  add_differences(analysis, findings);
  for (const Process& process : analysis.near_limit) add_memory_alarm(process, findings);
  return findings;
}

std::pair<const Process*, const Thread*> stack_of(const Analysis& analysis,
                                                  const Finding& finding) {
  const job::Subject& subject = finding.subject;
  const bool is_of_exit =
      finding.kind_class() == job::KindClass::end && finding.kind > Kind::aborted_in_communication;
  const std::vector<Process>& list =
      finding.source.file.ends_with(record::kLaunchesSuffix) ? analysis.launches
      : is_of_exit || finding.kind == Kind::worker_failed || finding.basis == job::Basis::printed
          ? analysis.exits
      : finding.kind == Kind::thread_failed     ? analysis.failed_threads
      : finding.kind == Kind::near_memory_limit ? analysis.near_limit
                                                : analysis.processes;
  for (const Process& process : list) {
    if (process.source != finding.source.file ||
        (process.pid != subject.pid && process.device_fault == nullptr))
      continue;
    const auto thread = std::ranges::find(process.threads, subject.thread, &Thread::tid);
    if (thread == process.threads.end()) continue;
    const Thread& shown =
        process.is_aside && !process.failure->alarm ? telling_thread(process) : *thread;
    if (!shown.frames.empty()) return {&process, &shown};
  }
  return {};
}

}  // namespace sonde::stacks
