// What the verdict makes of a job's stacks, for the reports that show them.
#pragma once

#include "job/finding.h"
#include "stacks/model.h"

namespace sonde::stacks {

struct Suspect {
  job::Subject subject;  // One rank or process.
  std::string why;       // A sentence without its subject.

  bool is(const Process& process) const {
    return subject.pid && process.pid == subject.pid && process.host == subject.host &&
           subject.ranks == job::RankSet::of(process.rank);
  }
};

struct Suspects {
  std::vector<Suspect> list;        // The likeliest first.
  std::vector<std::string> notes;   // On what makes no suspect.
  bool has_other_evidence = false;  // Such as flight-recorder dumps.
};

}  // namespace sonde::stacks
