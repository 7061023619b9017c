// What a verdict says of each rank.
#pragma once

#include "verdict/verdict.h"

namespace sonde::verdict {

// Of two that apply to a rank, the later counts.
enum class RankState : uint8_t {
  unknown,
  unremarkable,  // Of a job that has not ended well.
  running,
  finished,
  waiting,
  stuck,   // As a cause, where no rank is the culprit.
  failed,  // After the cause, or together with all others.
  slow,
  suspect,
};
constexpr std::string_view kRankStateNames[] = {"unknown",  "unremarkable", "running",
                                                "finished", "waiting",      "stuck",
                                                "failed",   "slow",         "suspect"};

// Whether a wait or a position has lasted long enough to be shown of a job that is running.
bool is_lasting(const Finding& finding);

// The ranks that the verdict points to. Empty if it only describes the job.
RankSet culprits_of(const Verdict& verdict);

// By rank, for all that the job has or should have.
std::map<int64_t, RankState> rank_states(const Roster& roster, const Verdict& verdict);

}  // namespace sonde::verdict
