// One answer from all the findings on a job. docs/verdict.md has the rules in words.
#pragma once

#include <span>

#include "job/roster.h"
#include "verdict/slow/slow.h"

namespace sonde::verdict {

using job::Finding;
using job::Kind;
using job::KindClass;
using job::Message;
using job::RankSet;
using job::Roster;

enum class Outcome : uint8_t { ok, crash, hang, error, killed };
enum class State : uint8_t { running, ended, unknown };
enum class Confidence : uint8_t { unknown, likely, certain };

std::string_view name_of(Outcome outcome);
std::string_view name_of(State state);
std::string_view name_of(Confidence confidence);

struct Verdict {
  Outcome outcome = Outcome::ok;
  State state = State::unknown;
  Confidence confidence = Confidence::unknown;
  int64_t attempts = 1;
  std::optional<int64_t> rank;  // Only if the evidence points to it.
  std::string host;
  RankSet cycle;

  // Findings that differ only in their ranks are joined. The most telling come first.
  std::vector<Finding> causes;
  std::vector<Finding> victims;
  std::vector<Finding> context;

  std::optional<Slow> slow;

  Message headline;  // What the causes do not say; without a key if they say it all.
  std::vector<Message> remarks;
  std::vector<Message> advice;

  // The causes, one for each rank or process; but none where nobody waits for them.
  std::vector<Finding> suspects;
};

// A pure function.
Verdict judge(const Roster& roster, std::span<const Finding> findings);

}  // namespace sonde::verdict
