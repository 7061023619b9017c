#pragma once

#include <filesystem>

#include "launch/job.h"
#include "launch/preload.h"

namespace sonde::launch {

// Whether a process on this host has failed, although this `sonde run`'s job ended with status 0.
bool has_hidden_failure(const std::string& folder);

// The variables that send runtimes' own log files into the folder, unless the user has set them.
Environment log_environment(const std::string& folder);

// Copies those log files, written since `start`, for which the user has chosen a place.
void keep_runtime_logs(const std::string& folder, std::filesystem::file_time_type start);

// Prints the verdict on stderr, unless it only repeats the exit status. It throws nothing.
void report_on_job(const std::string& folder, const JobOptions& options, bool only_if_slow = false);

// The top functions; or, while other ranks may still run, only where to find them.
void report_on_profile(const std::string& folder, const symbols::SearchPaths& paths);

void report_on_trace(const std::string& folder);

}  // namespace sonde::launch
