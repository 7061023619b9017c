// The one cause among a scan's findings.
#pragma once

#include "base/terminal.h"
#include "logs/read/scanner.h"
#include "symbols/search.h"

namespace sonde::logs {

// Findings of one kind, over all ranks.
struct FollowOn {
  Finding first;
  int64_t count = 0;
  std::vector<int64_t> ranks;
};

struct Diagnosis {
  Scan scan;
  std::optional<Finding> cause;
  std::string advice;
  std::string source;  // "kernel.cpp:12", where the kernel's object was found.

  // Where the cause is a timeout: the ranks that the others waited for, and why they are taken to
  // be.
  std::vector<int64_t> suspects;
  std::string why_suspected;
  std::vector<FollowOn> follow_on;

  std::optional<int64_t> blamed_rank() const;
};

// `ranks` gives what else is known of processes, by pid.
Diagnosis diagnose(Scan scan, const Rules& rules, const std::map<int64_t, int64_t>& ranks = {});

// Sets `source` from an object with the faulting kernel in one of the folders.
void find_kernel_source(Diagnosis& diagnosis, const symbols::SearchPaths& paths,
                        Warnings& warnings);

// "device-fault 0x800000: A kernel faulted on an AI Core"
std::string headline(const Finding& finding);

// "kernel k, core 6, block 5, offset 0x38e8"; empty if nothing is known.
std::string site_text(const Diagnosis& diagnosis);

std::string diagnosis_text(const Diagnosis& diagnosis, const Style& style, bool everything);
std::string diagnosis_json(const Diagnosis& diagnosis, const std::vector<std::string>& warnings);

}  // namespace sonde::logs
