// The one cause among a scan's entries.
#pragma once

#include "base/json_fwd.h"
#include "base/terminal.h"
#include "job/roster.h"
#include "logs/analyze/timeouts.h"
#include "symbols/search.h"

namespace sonde::logs {

// Entries of one kind, over all ranks.
struct FollowOn {
  Entry first;
  int64_t count = 0;
  std::vector<int64_t> ranks;
};

struct Diagnosis {
  Scan scan;
  std::optional<Entry> cause;
  std::string advice;
  std::string source;  // "kernel.cpp:12", where the kernel's object was found.

  Holdouts suspects;          // Where the cause is a timeout.
  std::vector<size_t> order;  // Of the entries that are not noise, the likeliest cause first.
  std::vector<FollowOn> follow_on;

  std::optional<int64_t> blamed_rank() const;
};

Diagnosis diagnose(Scan scan, const Rules& rules, const job::Roster& roster = {});

// Sets `source` from an object with the faulting kernel in one of the folders.
void find_kernel_source(Diagnosis& diagnosis, const symbols::SearchPaths& paths,
                        Warnings& warnings);

// "device-fault 0x800000: A kernel faulted on an AI Core"
std::string headline(const Entry& entry);

// "kernel k, core 6, block 5, offset 0x38e8"; empty if nothing is known.
std::string site_text(const Diagnosis& diagnosis);

std::string diagnosis_text(const Diagnosis& diagnosis, const Style& style, bool everything);
Json diagnosis_json(const Diagnosis& diagnosis, const std::vector<std::string>& warnings);

}  // namespace sonde::logs
