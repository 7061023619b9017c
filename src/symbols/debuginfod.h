#pragma once

#include <string>

#include "base/error.h"

namespace sonde::symbols {

// The path of the debug file in debuginfod's cache, or "". Touches the network only if
// DEBUGINFOD_URLS is set.
std::string download_debug_file(const std::string& build_id, Warnings& warnings);

}  // namespace sonde::symbols
