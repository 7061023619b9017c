#include "stacks/analyze/enrolment.h"

#include <algorithm>

namespace sonde::stacks {
namespace {

static_assert(static_cast<int>(record::Launcher::framework) == job::kFrameworkDepth);

std::optional<int64_t> if_set(int32_t number) {
  return number >= 0 ? std::optional<int64_t>(number) : std::nullopt;
}

job::Claim claim_of(const Process& process) {
  const record::Placement& placement = process.placement;
  return {.host = process.host,
          .pid = process.pid,
          .parent = process.parent,
          .start_ns = process.start_ns,
          .seen_ns = std::max(process.time_ns, process.exit_ns),
          .rank = placement.rank >= 0 ? placement.rank : process.rank,
          .local_rank = if_set(placement.local_rank),
          .node_rank = if_set(placement.node_rank),
          .depth = static_cast<int>(placement.launcher),
          .job_size = placement.job_size,
          .restarts = placement.restarts,
          .is_inherited = placement.is_inherited != 0,
          .has_changed_rank = process.has_changed_rank,
          .is_supervisor = process.supervision != nullptr};
}

}  // namespace

job::Roster enrol(std::vector<Process>& processes) {
  std::vector<job::Claim> claims;
  std::vector<Process*> claimants;
  for (Process& process : processes) {
    if (process.is_aside) continue;
    claims.push_back(claim_of(process));
    claimants.push_back(&process);
  }
  auto [roster, identities] = job::make_roster(claims);
  for (size_t i = 0; i < claimants.size(); ++i) {
    claimants[i]->rank = identities[i].rank;
    claimants[i]->inherits_rank = identities[i].is_helper;
    claimants[i]->attempt = identities[i].attempt;
  }
  for (Process& process : processes) {
    const job::Identity* identity =
        process.is_aside ? roster.find(process.host, process.pid.value_or(0)) : nullptr;
    // Ranks in namespaces of their own all have one pid, so a rank that is known already stays.
    if (identity == nullptr ||
        (process.rank && identity->rank != process.rank && process.placement.is_late == 0))
      continue;
    process.rank = identity->rank;
    process.inherits_rank = identity->is_helper;
    process.attempt = identity->attempt;
  }
  return std::move(roster);
}

}  // namespace sonde::stacks
