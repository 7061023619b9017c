// Ascend's two binary stackcore forms, which are its writers' structures as they lie in memory.
#pragma once

#include "base/error.h"

namespace sonde::stacks {

// The first 16 KiB tell.
bool is_binary_dump(std::string_view head);

// The text that the vendor's converter makes of it, less the registers, whose order the file does
// not tell. A file that is cut off adds a warning. Throws Error for a layout that is not known.
std::string binary_dump_text(const std::string& path, std::string_view content, Warnings& warnings);

}  // namespace sonde::stacks
