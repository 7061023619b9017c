// The content of sections as a reader wants it: decompressed and relocated.
#pragma once

#include <vector>

#include "base/error.h"
#include "base/split_inflate.h"
#include "elf/image.h"

namespace sonde::elf {

// Finds ".debug_x" under that name or under ".zdebug_x".
const Section* find_debug_section(const Image& image, std::string_view name);

// Loads sections side by side on all cores. A null or damaged section gives an empty blob, the
// latter with a warning.
std::vector<Blob> load_sections(const Image& image, std::span<const Section* const> sections,
                                Warnings& warnings);

// For a caller that would keep only some of a section: its stream, if that is large enough to pay
// and needs no relocation.
std::optional<ZlibStream> large_zlib_stream(const Image& image, const Section& section);

// The small ELF file of symbols in .gnu_debugdata, or null. Throws Error at damage.
ImagePtr open_mini_debug_info(const Image& image);

}  // namespace sonde::elf
