// Where a trace's time went. Times are in nanoseconds.
#pragma once

#include "trace/analyze/breakdowns.h"
#include "trace/analyze/engine_totals.h"

namespace sonde::trace {

// Of the events that have a duration.
struct DurationStats {
  int64_t count = 0;
  int64_t total = 0;
  // Absent if `count` is 0.
  std::optional<int64_t> mean, min, p50, p90, p99, max;
};

// All events of one kind and name.
struct EventTotal {
  std::string name;
  int64_t calls = 0;
  DurationStats times;
  std::optional<int64_t> cpu_time, mean_cpu_time;  // Only of API calls.
  std::optional<int64_t> bytes;                    // Only of copies.
  std::optional<double> gb_per_s;
};

struct DeviceUsage {
  std::string name;
  std::optional<int64_t> rank;
  int64_t span = 0;  // From its first work to its last.
  int64_t busy = 0;
  int64_t compute = 0;
  int64_t communication = 0;
  int64_t overlap = 0;  // Computing and communicating at once.
  int64_t copying = 0;
  std::optional<int64_t> waiting;  // Of its communication, for other ranks.
  IdleTimes idle_by_cause = {};

  int64_t idle() const { return span - busy; }
};

struct IdleGap {
  std::string device;
  int64_t at = 0;  // From the trace's start.
  int64_t duration = 0;
  std::string host;  // The call or range that the host was in; empty if nothing was traced.
  int64_t host_time = 0;
  std::string next;  // The work that ended the gap.
};

// From a call to the start of the kernel that it launched.
struct LaunchLatency {
  DurationStats times;
  int64_t early = 0;  // Kernels that seem to start before their call, since the clocks differ.
};

struct Straggler {
  int64_t rank = 0;
  std::string why;
};

struct Observation {
  std::string text;
  Example example;
};

// Tables of totals have the costliest row first. A new field also belongs in summary_cache.cc.
struct Summary {
  uint64_t events = 0;
  int64_t start = 0;
  int64_t duration = 0;
  int64_t span = 0;  // The longest of one device, or else of one process.
  std::vector<EventTotal> kernels, apis, copies, ranges;
  std::vector<EngineTotal> engines;
  std::vector<DeviceUsage> devices;
  std::vector<IdleGap> gaps;  // The longest first.
  std::optional<LaunchLatency> launch_latency;
  std::optional<Straggler> straggler;
  std::vector<CollectiveTotal> collectives;
  std::vector<Member> members;
  std::vector<StepUsage> steps;
  std::vector<LaunchedTotal> operators, launching_ranges;
  std::optional<CriticalPath> critical_path;
  Reported reported;
  std::vector<Opportunity> opportunities;  // The largest saving first.
  std::vector<Observation> findings;
  std::vector<std::string> warnings;
};

constexpr std::pair<Kind, std::vector<EventTotal> Summary::*> kEventTables[] = {
    {Kind::kernel, &Summary::kernels},
    {Kind::api, &Summary::apis},
    {Kind::copy, &Summary::copies},
    {Kind::range, &Summary::ranges}};

Summary summarize(const Store& store, const Selection& selection);

}  // namespace sonde::trace
