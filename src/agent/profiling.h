// `sonde run --profile` in this process.
#pragma once

#include <string_view>

namespace sonde::agent {

// Called once at the start, with the value of record::kProfileVariable.
void set_up_profiling(std::string_view settings);

bool is_profiling();

// Brings the profile file up to date. For the holder of the capture lock.
void save_profile();

// Has the next save start the file anew, as the process's rank has changed.
void rewrite_profile();

}  // namespace sonde::agent
