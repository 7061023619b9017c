#pragma once

#include <vector>

#include "base/interval_map.h"
#include "elf/image.h"

namespace sonde::dwarf {

// Tells code that is in the file from code that the linker dropped. Dropped code keeps its DWARF,
// moved to address 0 or to a tombstone, where it can cover live functions.
class LiveCode {
 public:
  explicit LiveCode(const elf::Image& image);

  bool holds(Range range) const;

 private:
  IntervalMap code_;
  // Where firmware has real code at address 0: the addresses at which its functions end.
  std::vector<uint64_t> function_ends_;
};

}  // namespace sonde::dwarf
