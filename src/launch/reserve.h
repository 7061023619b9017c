// Room that is kept in the run folder from the start, so that a failure can be recorded on a disk
// that has filled since. The agent draws on it too.
#pragma once

#include <string>

namespace sonde::launch {

void make_reserve(const std::string& folder);
void remove_reserve(const std::string& folder);

// Atomically, and out of the reserve if need be. Throws Error.
void write_evidence(const std::string& folder, std::string_view name, std::string_view content);

}  // namespace sonde::launch
