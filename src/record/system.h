// The records of a system file, which starts as a process file does. Each look of one `sonde run`
// is a NodeSample and then a ProcessSample for each process below it. Counts are totals so far.
#pragma once

#include "record/format.h"

namespace sonde::record {

struct NodeSample {
  static constexpr Type kType = Type::node_sample;
  int64_t time_ns = 0;
  int64_t progress = 0;  // Lines that have matched --progress.
  int64_t cores = 0;     // That its cgroup may use.
  int64_t throttled_ns = 0;
  int64_t memory_limit = 0;  // Of its cgroup, or else the node's memory.
  // For how long some task of the node has stalled for want of each.
  int64_t cpu_pressure_ns = 0;
  int64_t memory_pressure_ns = 0;
  int64_t io_pressure_ns = 0;
  int64_t network_errors = 0;
};

struct ProcessSample {
  static constexpr Type kType = Type::process_sample;
  enum Counter : uint8_t {
    cpu_ns,  // These three are of the main thread.
    queued_ns,
    disk_wait_ns,  // The time between looks, where a look found it waiting for a disk.
    user_ns,
    system_ns,
    // Its team is the threads that work like the main one, as OpenMP's do. The first is their
    // number multiplied by time.
    team_ns,
    team_cpu_ns,
    team_queued_ns,
    major_faults,
    minor_faults,
    io_calls,
    io_bytes,
    storage_bytes,
    kCounters
  };

  int32_t pid = 0;
  int32_t parent = 0;
  uint32_t core_set = 0;  // A hash of the cores that its main thread may use.
  uint16_t cores = 0;
  uint16_t has_openmp = 0;  // Known only once it has a team.
  int64_t resident_bytes = 0;
  std::array<int64_t, kCounters> counters = {};
};

}  // namespace sonde::record
