// The one cause among a scan's events.
#pragma once

#include "job/roster.h"
#include "logs/analyze/ranking.h"
#include "logs/analyze/timeouts.h"
#include "logs/rules/rules.h"
#include "symbols/search.h"

namespace sonde::logs {

// Events of one kind, over all ranks.
struct FollowOn {
  size_t first = 0;
  int64_t count = 0;
  std::vector<int64_t> ranks;
  bool is_live = false;  // Otherwise the job got over all of them.
};

struct Diagnosis {
  Scan scan;
  Aftermath aftermath;
  Ranking ranking;
  Ending ending = Ending::unfinished;

  std::optional<Event> cause;  // With what other lines add to it.
  std::string advice;
  std::string source;  // "kernel.cpp:12", where the kernel's object was found.
  Holdouts suspects;   // Where the cause is a timeout.
  std::vector<FollowOn> follow_on;

  int64_t runs = 1;  // The most in one file.
  int64_t failed_runs = 0;
  std::optional<size_t> earlier_failure;  // Of the last of those.

  std::optional<int64_t> blamed_rank() const;
};

Diagnosis diagnose(Scan scan, const Rules& rules, const job::Roster& roster = {},
                   Recorded recorded = Recorded::nothing);

// Sets `source` from an object with the faulting kernel in one of the folders.
void find_kernel_source(Diagnosis& diagnosis, const symbols::SearchPaths& paths,
                        Warnings& warnings);

// "kernel k, core 6, block 5, offset 0x38e8"; empty if nothing is known.
std::string site_text(const Diagnosis& diagnosis);

}  // namespace sonde::logs
