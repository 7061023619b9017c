#pragma once

#include "elf/image.h"

namespace sonde::elf {

// Applies to `content` the relocations that the image holds for `section`. Covers the kinds that
// debug information needs for addresses and offsets. Throws Error at damage.
void relocate(const Image& image, const Section& section, std::span<uint8_t> content);

}  // namespace sonde::elf
