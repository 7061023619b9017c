#pragma once

#include "stacks/read/text_dump.h"

namespace sonde::stacks {

// A resolved dump as `asys analyze` rewrites it. The vendor's layout leaves out source
// directories; `full_paths` keeps them.
std::string to_vendor_layout(const TextDump& dump, bool full_paths);

}  // namespace sonde::stacks
