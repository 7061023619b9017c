#pragma once

#include <vector>

#include "dwarf/live_code.h"
#include "dwarf/unit.h"

namespace sonde::dwarf {

// The functions of one unit and the calls inlined into them, found in one pass over its entries.
class ScopeTree {
 public:
  struct Scope {
    uint64_t entry = 0;  // Its offset; names are read from there only when asked for.
    uint32_t parent = kNoScope;
    uint32_t call_file = 0;
    uint32_t call_line = 0;
    uint32_t call_column = 0;
    uint32_t discriminator = 0;
  };

  ScopeTree() = default;
  // Keeps the scopes before any damage.
  ScopeTree(Unit& unit, const LiveCode& live, Warnings& warnings);

  // Parents come before their children.
  const std::vector<Scope>& scopes() const { return scopes_; }

  // From address to the index of the innermost scope.
  const IntervalMap& innermost() const { return innermost_; }

 private:
  class Builder;

  std::vector<Scope> scopes_;
  IntervalMap innermost_;
};

}  // namespace sonde::dwarf
