#pragma once

#include <vector>

#include "base/interval_map.h"
#include "elf/image.h"

namespace sonde::symbols {

// The code symbols of a module. An address outside every symbol has none.
class SymbolTable {
 public:
  struct Entry {
    Range range;
    std::string_view name;
  };
  struct Source {
    elf::ImagePtr image;
    const elf::Section* table = nullptr;
  };

  SymbolTable() = default;
  // Among aliases, later sources win. Throws Error if a table is damaged.
  explicit SymbolTable(std::vector<Source> sources);

  const Entry* find(uint64_t address) const;

  // Aliases included.
  const std::vector<Entry>& entries() const { return entries_; }

  // From address to the index of its entry.
  const IntervalMap& map() const { return map_; }

 private:
  std::vector<Source> sources_;
  std::vector<Entry> entries_;
  IntervalMap map_;
};

}  // namespace sonde::symbols
