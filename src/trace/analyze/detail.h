// Each launch's counters by core, in the tables of stc-prof.
#pragma once

#include <set>

#include "trace/analyze/counter_findings.h"

namespace sonde::trace {

struct CounterColumn {
  std::string name;
  std::string_view unit;  // Empty if it was not measured.
  std::set<std::string> sources;
  std::vector<CounterValue> values;  // One for each row.
};

struct CounterTable {
  std::string_view module;
  std::string_view row_heading;
  std::vector<std::string> rows;
  std::vector<CounterColumn> columns;
};

struct LaunchDetail {
  std::string name;
  std::string device;
  std::optional<std::string> tid;  // Of the thread that launched it.
  int64_t at = 0;                  // From the trace's start.
  std::optional<int64_t> duration;
  std::vector<CounterTable> tables;
  Bound bound;
  Unevenness unevenness;
};

struct Detail {
  size_t launch_count = 0;  // Those left out of `launches` included.
  std::vector<LaunchDetail> launches;
  std::vector<std::string> warnings;
};

struct DetailOptions {
  std::string modules = "DEFAULT";  // With commas between them.
  std::string kernel;               // A regular expression.
  bool has_every_launch = false;
};

// Throws UsageError.
void check(const DetailOptions& options);

// Throws Error if no kernel has counters.
Detail detail(const Store& store, const Selection& selection, const DetailOptions& options);

// One counter of a launch, on each core.
struct CounterSeries {
  std::string name;
  std::string_view unit;
  std::vector<std::string> cores;
  std::vector<CounterValue> values;
};

// Every measured counter of an event once, for the viewer's charts.
std::vector<CounterSeries> counter_series(const Store& store, uint64_t event);

}  // namespace sonde::trace
