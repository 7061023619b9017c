#include "stacks/analyze/findings.h"

#include <algorithm>

namespace sonde::stacks {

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
  add_positions(analysis, findings);
  return findings;
}

std::pair<const Process*, const Thread*> stack_of(const Analysis& analysis,
                                                  const Finding& finding) {
  const job::Subject& subject = finding.subject;
  for (const std::vector<Process>* list : {&analysis.exits, &analysis.processes}) {
    for (const Process& process : *list) {
      if (process.source != finding.source.file || process.pid != subject.pid) continue;
      const auto thread = std::ranges::find(process.threads, subject.thread, &Thread::tid);
      if (thread != process.threads.end() && !thread->frames.empty()) return {&process, &*thread};
    }
  }
  return {};
}

}  // namespace sonde::stacks
