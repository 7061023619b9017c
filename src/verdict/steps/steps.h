// The four steps from findings to a verdict. Each is a pure function.
#pragma once

#include <algorithm>

#include "verdict/verdict.h"

namespace sonde::verdict {

using Findings = std::vector<const Finding*>;

constexpr int64_t kSecond = 1'000'000'000;
constexpr int64_t kClockSkew = 2 * kSecond;  // What two hosts' clocks are taken to differ by.

// Step 1: how did it end?
struct Ending {
  enum How : uint8_t {
    unrecorded,
    going_on,
    silent,
    succeeded,
    failed,
    timed_out,
    cancelled,
    lost
  };

  How how = unrecorded;
  State state = State::unknown;
  const Finding* record = nullptr;  // What shows it.
  Findings orders;                  // Those to stop that the job did not outlive.
};
Ending find_ending(std::span<const Finding> findings);

// Step 2: what could have caused that?
Findings keep_relevant(const Roster& roster, const Ending& ending,
                       std::span<const Finding> findings);

// Step 3: who failed first, or who waits for whom?
struct Explanation {
  enum Support : uint8_t {
    none,     // The causes, if any, only describe the job.
    weak,     // They point to a rank, but something else would look the same.
    leading,  // No other explanation is as good.
    sole,
  };
  struct Cause {
    Finding finding;                  // Perhaps of only some of the origin's ranks.
    const Finding* origin = nullptr;  // Among the job's findings.
  };

  std::vector<Cause> causes;
  Support support = none;
  bool is_hang = false;
  bool has_crashed = false;  // A victim has, though no cause is a crash.
  bool has_waiters = false;
  RankSet cycle;
  Message headline;
  Message doubt;  // Why it is not surer; its advice says what to record.

  void add(const Finding& finding) { causes.push_back({finding, &finding}); }
};
Explanation explain(const Roster& roster, const Ending& ending, const Findings& relevant);

// The halves of that: the first failure that is no victim's, and whom the waiting ranks wait for.
std::optional<Explanation> explain_failure(const Roster& roster, const Ending& ending,
                                           const Findings& relevant);
Explanation explain_waits(const Ending& ending, const Findings& relevant);
// Where every rank waits, and nothing records for whom.
Explanation explain_mutual_waits(const Findings& waits);

// Step 4: what is it called, and how sure is that?
Outcome find_outcome(const Ending& ending, const Explanation& explanation);
Confidence find_confidence(const Ending& ending, const Explanation& explanation);

template <typename... Kinds>
bool is(const Finding& finding, Kinds... kinds) {
  return ((finding.kind == kinds) || ...);
}

template <typename Matches>
Findings select(const Findings& findings, const Matches& matches) {
  Findings chosen;
  for (const Finding* finding : findings) {
    if (matches(*finding)) chosen.push_back(finding);
  }
  return chosen;
}

// The first of one of these kinds; null if there is none.
template <typename... Kinds>
const Finding* first_of(const Findings& findings, Kinds... kinds) {
  const auto found =
      std::ranges::find_if(findings, [&](const Finding* f) { return is(*f, kinds...); });
  return found == findings.end() ? nullptr : *found;
}

RankSet ranks_of(const Findings& findings);

// The ranks that say that they timed out or lost a peer.
inline RankSet printed_victims(const Findings& findings) {
  return ranks_of(select(findings, [](const Finding& f) {
    return is(f, Kind::printed_timeout, Kind::printed_peer_loss);
  }));
}

inline bool is_crash(const Finding& finding) {
  return is(finding, Kind::crashed, Kind::aborted, Kind::aborted_in_communication);
}

// Of a rank's own process, rather than of a helper, a launcher or a job without ranks.
inline bool is_of_rank(const Finding& finding) {
  return !finding.subject.ranks.empty() && !finding.subject.is_helper;
}

// The records of its communication show it to differ from the others.
inline bool is_out_of_step(const Finding& finding) {
  return finding.kind >= Kind::called_other && finding.kind <= Kind::waits_alone;
}

// An exception that only reports the failure of another process.
inline bool is_relaying(const Finding& end) { return end.argument<int64_t>("relays") != nullptr; }

// It has the message with which its process ended, so a log adds nothing.
inline bool has_own_words(const Finding& end) {
  return is(end, Kind::raised, Kind::sanitizer_error) ||
         end.argument<std::string>("words") != nullptr || end.has_message("mistake");
}

// An end whose record shows where the process itself went wrong or gave up.
inline bool explains_itself(const Finding& end) {
  return (is(end, Kind::crashed, Kind::aborted) && end.basis == job::Basis::recorded) ||
         is(end, Kind::called_abort, Kind::sanitizer_error) ||
         (is(end, Kind::kernel_faulted) && end.argument<int64_t>("may_be_reaction") == nullptr) ||
         (is(end, Kind::exited, Kind::sigkilled) && end.site.is_known()) ||
         (is(end, Kind::raised) && !is_relaying(end)) || end.has_message("mistake");
}

}  // namespace sonde::verdict
