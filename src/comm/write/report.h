// What `sonde comm` prints.
#pragma once

#include "base/json_fwd.h"
#include "base/terminal.h"
#include "comm/analyze/groups.h"
#include "comm/analyze/pending.h"
#include "comm/analyze/totals.h"

namespace sonde::comm {

struct Report {
  Totals totals;
  const PendingCalls& pending;
  std::vector<GroupView> groups;
  SiteResolver& sites;
};

std::string report_text(const Report& report, const Style& style, size_t most_rows);
std::string report_json(const Report& report, const Warnings& warnings);

// For the viewer: `sites` and `groups` as above, and `pending` with the ranks of like calls joined.
Json overview_json(const Report& report);

}  // namespace sonde::comm
