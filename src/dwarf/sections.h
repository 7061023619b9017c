#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "dwarf/partial_info.h"
#include "elf/image.h"

namespace sonde::dwarf {

// The sections that lookups read. Location lists are loaded only when a variable needs them.
struct Sections {
  Bytes info, abbrev, str, str_offsets, line, line_str, addr, ranges, rnglists, aranges, cu_index;
  Bytes loc, loclists;
  std::vector<Blob> owners;
  std::shared_ptr<PartialInfo> partial_info;  // If set, a unit's entries must be required of it.

  void load_locations(const elf::Image& image, bool split, Warnings& warnings);

  // A split file's sections are those that end in ".dwo". `addresses` are the first that will be
  // looked up; without any, all units are expected to be read.
  static Sections load(const elf::Image& image, bool split, Warnings& warnings,
                       std::span<const uint64_t> addresses = {});
};

bool has_debug_info(const elf::Image& image);

// The file into which dwz moved what several debug files share.
struct SupplementLink {
  std::string path;  // Empty if the image has none.
  std::string id;    // In hex.
};

SupplementLink supplement_link(const elf::Image& image);

// What a SupplementLink to this image would give as its id.
std::string supplement_id(const elf::Image& image);

}  // namespace sonde::dwarf
