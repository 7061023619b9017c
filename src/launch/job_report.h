#pragma once

#include "symbols/search.h"

namespace sonde::launch {

// Whether this host's processes have recorded a crash or, if the job `has_failed`, a SIGTERM.
bool has_evidence(const std::string& folder, bool has_failed);

// Prints on stderr what the folder holds, and then the `occasion`. It throws nothing.
void report_on_job(const std::string& folder, const symbols::SearchPaths& paths,
                   const std::string& occasion);

// The top functions; or, while other ranks may still run, only where to find them.
void report_on_profile(const std::string& folder, const symbols::SearchPaths& paths);

}  // namespace sonde::launch
