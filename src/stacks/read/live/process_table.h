// The processes and threads of this machine, as /proc shows them.
#pragma once

#include <string>
#include <vector>

#include "base/blocked_call.h"
#include "record/format.h"

namespace sonde::stacks {

// Empty if the process has gone or keeps it private.
std::string proc_file(int pid, std::string_view name);

// Fields are numbered as in proc(5). The name before them may hold anything.
int64_t stat_field(std::string_view stat, int number);

int parent_of(int pid);
std::vector<std::string> command_of(int pid);
std::string program_of(int pid);

// Neither lists sonde's own processes.
std::vector<int> descendants_of(int pid);

// This user's processes whose program or script is called `name`; failing that, those with `name`
// anywhere in their command line.
std::vector<int> processes_named(const std::string& name);

bool is_sonde(int pid);

// Names this host and pid namespace, within which a pid means one process.
std::string pid_space();

struct Task {
  record::Thread thread;  // Its registers are those that the kernel tells of a blocked thread.
  int32_t own_tid = 0;    // In the process's own pid namespace.
  BlockedCall call;
  uint64_t blocked_signals = 0;
};

// Empty if the process has gone. The main thread is first.
std::vector<Task> read_tasks(int pid);

// Each thread's totals since it started. `elapsed_ns` is the time of the reading.
std::vector<record::Usage> read_usage(int pid, const std::vector<Task>& tasks);

}  // namespace sonde::stacks
