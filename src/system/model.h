// What a job's processes and nodes used over time, as `sonde run` saw it from outside.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/archive.h"
#include "record/system.h"

namespace sonde::system {

using record::NodeSample;
using record::ProcessSample;

struct Process {
  std::string host;
  std::vector<int64_t> times_ns;  // Ascending, and never empty.
  std::vector<ProcessSample> samples;

  const ProcessSample& last() const { return samples.back(); }

  // Between samples, a counter is taken to grow evenly.
  double total_at(ProcessSample::Counter counter, int64_t time_ns) const;
  // For each second of the part of that time which has samples; 0 if none has.
  double rate(ProcessSample::Counter counter, int64_t begin_ns, int64_t end_ns) const;
  // The same of a counter of nanoseconds, as a share of the time.
  double share(ProcessSample::Counter counter, int64_t begin_ns, int64_t end_ns) const {
    return rate(counter, begin_ns, end_ns) / 1e9;
  }
};

// As one `sonde run` saw it.
struct Node {
  std::string host;
  std::vector<NodeSample> samples;  // Never empty.

  // How much a total grew for each second of the whole time.
  double rate(int64_t NodeSample::* total) const;
};

struct History {
  std::vector<Node> nodes;
  std::vector<Process> processes;

  // Damage ends a file, with a warning. Throws Error if it is no system file.
  void read(const std::string& path, Bytes content, Warnings& warnings);
};

}  // namespace sonde::system
