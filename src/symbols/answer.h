#pragma once

#include <string>

#include "dwarf/location.h"

namespace sonde::symbols {

// What is known about a module, from least to most.
enum class Detail : uint8_t { none, exported_symbols, symbols, some_lines, lines };

// Its strings live as long as the symbolizer that gave it.
struct Answer {
  dwarf::InlineChain chain;  // Empty without DWARF.
  std::string_view symbol;   // The ELF symbol that covers the address, if any.
  uint64_t symbol_offset = 0;

  bool operator==(const Answer&) const = default;

  // The number of frames to show: at least one.
  size_t depth() const { return chain.empty() ? 1 : chain.size(); }
  dwarf::Level level(size_t i) const { return i < chain.size() ? chain[i] : dwarf::Level{}; }

  // The function of level `i` as the linker knows it, mangled; empty if unknown.
  std::string_view linker_name(size_t i) const;

  // The same as its author knows it.
  std::string display_name(size_t i) const;
};

}  // namespace sonde::symbols
