#pragma once

#include <string>
#include <vector>

#include "dwarf/sections.h"

namespace sonde::dwarf {

// Finds the other files that DWARF refers to. The reader checks that they belong.
class Companions {
 public:
  virtual ~Companions() = default;

  // Null if it is not found.
  virtual elf::ImagePtr supplement(const SupplementLink& link) = 0;

  // Paths at which a .dwp file, or the named .dwo file, may be. They need not exist.
  virtual std::vector<std::string> package_paths() = 0;
  virtual std::vector<std::string> split_paths(std::string_view directory,
                                               std::string_view name) = 0;
};

}  // namespace sonde::dwarf
