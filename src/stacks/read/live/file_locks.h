#pragma once

#include "record/writer.h"
#include "stacks/read/live/process_table.h"

namespace sonde::stacks {

bool may_wait_for_file_lock(const Task& task);

// Records the file lock that the process waits for, if any, and who holds it. `locks` is the text
// of /proc/locks.
void add_file_lock(int pid, std::string_view locks, record::Writer& out);

}  // namespace sonde::stacks
