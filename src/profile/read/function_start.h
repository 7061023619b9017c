#pragma once

#include "elf/image.h"

namespace sonde::profile {

// Where the function at a link-time address starts, by the unwind tables; 0 if they do not say.
// It keeps the samples of a function that has no symbol together.
uint64_t function_start(const elf::Image& image, uint64_t address);

}  // namespace sonde::profile
