#include "verdict/overview/rank_states.h"

namespace sonde::verdict {
namespace {

RankState usual_state(const Verdict& verdict) {
  if (verdict.outcome != Outcome::ok) return RankState::unremarkable;
  if (verdict.state == State::running) return RankState::running;
  return verdict.confidence == Confidence::unknown ? RankState::unremarkable : RankState::finished;
}

RankState state_by(const Finding& finding) {
  if (finding.kind == Kind::printed_peer_loss || finding.kind == Kind::printed_timeout)
    return RankState::failed;
  switch (finding.kind_class()) {
    case KindClass::wait: return RankState::waiting;
    case KindClass::end:
    case KindClass::printed: return RankState::failed;
    case KindClass::position:
    case KindClass::conclusion: return RankState::stuck;
    default: return RankState::unknown;
  }
}

}  // namespace

bool is_lasting(const Finding& finding) {
  constexpr int64_t kLastingNs = 2'000'000'000;
  const KindClass kind_class = finding.kind_class();
  return (kind_class == KindClass::wait || kind_class == KindClass::position) &&
         finding.when.duration_ns() >= kLastingNs;
}

RankSet culprits_of(const Verdict& verdict) {
  RankSet ranks = verdict.cycle;
  if (!verdict.rank) return ranks;
  ranks.add(*verdict.rank);
  for (const Finding& suspect : verdict.suspects) ranks.add(suspect.subject.ranks);
  return ranks;
}

std::map<int64_t, RankState> rank_states(const Roster& roster, const Verdict& verdict) {
  // One damaged record can claim millions of ranks.
  constexpr int64_t kMostUnknown = 1 << 18;
  std::map<int64_t, RankState> states;
  const auto raise = [&](const RankSet& ranks, RankState state) {
    ranks.for_each([&](int64_t rank) {
      if (std::ssize(states) < roster.ranks.size() + kMostUnknown || states.contains(rank))
        states[rank] = std::max(states[rank], state);
    });
  };
  RankSet heard = roster.ranks;
  for (const Finding& finding : verdict.context) {
    if (finding.kind == Kind::unheard) heard = heard.without(finding.subject.ranks);
    if (finding.kind == Kind::finished && !finding.subject.is_helper)
      raise(finding.subject.ranks, RankState::finished);
  }
  for (const Finding& finding : verdict.context) {
    if (verdict.state == State::running && is_lasting(finding))
      raise(finding.subject.ranks, state_by(finding));
  }
  if (verdict.slow) heard.add(verdict.slow->traced);
  raise(heard, usual_state(verdict));
  for (const auto* list : {&verdict.causes, &verdict.victims}) {
    for (const Finding& finding : *list) raise(finding.subject.ranks, state_by(finding));
  }
  if (verdict.slow) raise(verdict.slow->ranks, RankState::slow);
  raise(culprits_of(verdict), RankState::suspect);
  raise(roster.ranks, RankState::unknown);
  if (roster.size > 0) raise(RankSet::between(0, roster.size - 1), RankState::unknown);
  return states;
}

}  // namespace sonde::verdict
