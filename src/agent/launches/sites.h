// Where a launch was made: the host's stack and then the kernel, as a node of the call tree. All of
// this is for the holder of the recorder's lock.
#pragma once

#include "agent/launches/launch_file.h"

namespace sonde::agent::launches {

struct Label {
  std::string_view name;
  int32_t kind = format::kKernel;
};

// False if there is no room for the tree.
bool set_up_sites();

// With the caller's stack, unless taking stacks has had its share of this thread's time.
uint32_t take_site(LaunchFile& file, const Label& label, int64_t time_ns);

uint32_t site_without_stack(LaunchFile& file, const Label& label);

// In the child of a fork.
void forget_sites();

// On the wall clock. Unlike now_ns(), it makes no system call.
inline int64_t wall_time() {
  timespec time = {};
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * int64_t{1'000'000'000} + time.tv_nsec;
}

}  // namespace sonde::agent::launches
