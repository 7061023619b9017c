// What a job's ranks are doing just now.
#pragma once

#include "base/table.h"
#include "verdict/run.h"
#include "verdict/verdict.h"

namespace sonde::verdict {

// Ranks that do the same, at about the same step. Each figure is that of the typical one.
struct StatusRow {
  RankSet ranks;
  std::string activity;
  std::optional<int64_t> step;
  std::optional<int64_t> step_ns;
  std::optional<int64_t> cpu_percent;
  std::optional<int64_t> resident_bytes;  // The largest, with its helpers'.
  std::optional<int64_t> memory_limit;
  std::optional<int64_t> device_percent;  // Of its host's devices.
};

struct Status {
  State state = State::unknown;
  std::string_view step_source;
  std::vector<StatusRow> rows;
};

Status status_of(const Run& run, int64_t now_ns);

std::string status_text(const Status& status, const Style& style);
std::string status_json(const Status& status, const Warnings& warnings);

}  // namespace sonde::verdict
