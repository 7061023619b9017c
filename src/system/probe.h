// Reads the kernel's counters of this node and its processes.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "record/system.h"

namespace sonde::system {

struct CgroupFolder {
  std::string path;     // It need not exist.
  bool is_old = false;  // Of version 1.
};

// This process's cgroup, and then those above it.
std::vector<CgroupFolder> cgroup_folders(std::string_view controller);

// A file of this process's cgroup, or of the nearest one above that has it; empty if none has.
// Version 1 keeps it under `controller`, and may call it `old_name`.
std::string cgroup_file(std::string_view controller, std::string_view name,
                        std::string_view old_name);

// The number that follows `label` in such a file, or in one of /proc.
std::optional<int64_t> number_after(std::string_view text, std::string_view label);

// All but the time and the progress.
record::NodeSample probe_node();

class ProcessProbe {
 public:
  explicit ProcessProbe(int pid) { sample_.pid = pid; }

  // Null once it has ended.
  const record::ProcessSample* read(int64_t now_ns);

 private:
  struct Times {
    int64_t cpu_ns = 0;
    int64_t queued_ns = 0;
  };

  std::string file(std::string_view name) const;
  Times times_of(int tid) const;
  void read_cores();
  void read_team(Times main, int64_t elapsed_ns, bool have_others_run);

  record::ProcessSample sample_;
  int64_t read_ns_ = 0;
  std::map<int, Times> threads_;
  bool has_had_team_ = false;
};

}  // namespace sonde::system
