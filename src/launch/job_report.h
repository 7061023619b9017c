#pragma once

#include <filesystem>

#include "symbols/search.h"

namespace sonde::launch {

// Whether this host's processes have recorded a crash or, if the job `has_failed`, a SIGTERM.
bool has_evidence(const std::string& folder, bool has_failed);

// Where --log keeps this `sonde run`'s share of the job's output.
std::string output_file(const std::string& folder);

// Copies the plog files written since `start`, if the user has chosen a place for them.
void keep_ascend_logs(const std::string& folder, std::filesystem::file_time_type start);

// Prints on stderr what the folder holds, and then the `occasion`. It throws nothing.
void report_on_job(const std::string& folder, const symbols::SearchPaths& paths,
                   const std::string& occasion);

// The top functions; or, while other ranks may still run, only where to find them.
void report_on_profile(const std::string& folder, const symbols::SearchPaths& paths);

void report_on_trace(const std::string& folder);

}  // namespace sonde::launch
