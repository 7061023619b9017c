#include "comm/analyze/ras_findings.h"

#include "comm/read/queues.h"

namespace sonde::comm {

// RAS names a node by its address, so a process is known only if no other has its pid.
std::vector<job::Finding> findings_of(const RasStatus& status, const job::Roster& roster) {
  constexpr job::Kind kKinds[] = {job::Kind::launched_fewer, job::Kind::unreachable,
                                  job::Kind::library_error};
  std::vector<job::Finding> findings;
  for (const RasFact& fact : status.facts) {
    const std::optional<int64_t> rank = current_rank(roster, "", fact.pid);
    job::Finding finding{
        .kind = kKinds[fact.kind], .basis = job::Basis::inferred, .source = {status.source}};
    finding.subject =
        rank ? job::Subject{{*rank}} : job::Subject{.host = fact.address, .pid = fact.pid};
    finding.arguments = {{"group", fact.communicator},
                         {fact.kind == RasFact::error ? "error" : "call", fact.text},
                         {"count", std::to_string(fact.count)},
                         {"most", fact.most}};
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace sonde::comm
