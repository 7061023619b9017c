#include "trace/analyze/findings.h"

#include "base/text.h"

namespace sonde::trace {

std::vector<job::Finding> findings_of(const Recording& recording, const job::Roster& roster) {
  constexpr size_t kLongestKernel = 120;
  std::vector<job::Finding> findings;
  for (const Backlog& backlog : recording.backlogs()) {
    const job::Identity* known = roster.find(backlog.host, backlog.pid);
    const std::string kernel = shortened(backlog.kernel, kLongestKernel);
    findings.push_back(
        {.kind = backlog.stream ? job::Kind::kernel_unfinished : job::Kind::kernel_unflushed,
         .subject = {job::RankSet::of(known != nullptr ? known->rank : backlog.rank), backlog.host,
                     backlog.pid},
         .arguments = {{"kernel", kernel},
                       {"device", backlog.device},
                       {"stream", backlog.stream.value_or(0)},
                       {"more", backlog.count > 1 ? std::to_string(backlog.count - 1) : ""}},
         .when = {.attempt = known != nullptr ? std::optional(known->attempt) : std::nullopt},
         .source = {recording.path()},
         .signature = kernel});
  }
  return findings;
}

}  // namespace sonde::trace
