// Calls, bytes and time of all ranks, by call, by call site and by pair of ranks.
#pragma once

#include "comm/sites.h"

namespace sonde::comm {

struct Totals {
  struct Row {
    std::string_view call;
    job::Site site;  // Unknown in `calls`.
    job::RankSet ranks;
    int64_t calls = 0;
    int64_t bytes = 0;
    int64_t total_ns = 0;
    // What the calls took beyond the fastest one of their kind and size on any rank.
    int64_t wait_ns = 0;
  };
  struct Pair {
    int64_t from = 0;
    int64_t to = 0;
    int64_t messages = 0;
    int64_t bytes = 0;
  };

  job::RankSet ranks;
  std::vector<Row> calls;  // Both with the most time first.
  std::vector<Row> sites;
  std::vector<Row> by_rank;
  std::vector<Pair> pairs;  // In the order of their ranks.
};

Totals sum_up(const std::vector<Record>& records, SiteResolver& sites);

}  // namespace sonde::comm
