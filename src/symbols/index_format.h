// The index file: every answer for one build-id, ready to be mapped.
//
//   Header, then each of its tables in order:
//   blocks   Block[], ascending: where to start decoding rows
//   symbols  SymbolRecord[], ascending and disjoint
//   sites    Site[]: a function and, if it is inlined, the place of the call
//   rows     per block, up to kRowsPerBlock adjacent rows, each a change from the one before:
//              uleb  size << 3 | RowFlags     sleb  line change     uleb  column
//              [uleb file] [sleb scope change] [uleb discriminator]
//   scopes   per scope: uleb distance back to its parent (0: none), uleb site number
//   strings  NUL-terminated
//
// Strings and scopes are named by their byte offset; 0 is the empty string and no scope.
#pragma once

#include <array>
#include <cstdint>

namespace sonde::symbols::index_format {

using Magic = std::array<char, 8>;
constexpr Magic kMagic = {'s', 'o', 'n', 'd', 'e', 'i', 'd', 'x'};

// Raise it when the layout changes, and when the DWARF reader's answers do.
constexpr uint32_t kVersion = 1;

constexpr uint32_t kRowsPerBlock = 48;

enum Table : uint8_t { kBlocks, kSymbols, kSites, kRows, kScopes, kStrings, kTableCount };

struct Header {
  Magic magic = kMagic;
  uint32_t version = kVersion;
  uint32_t crc = 0;  // Of everything behind this field.
  uint32_t detail = 0;
  uint32_t build_id = 0;  // A string.
  std::array<uint64_t, kTableCount> sizes = {};
};

struct Block {
  uint64_t address = 0;
  uint32_t offset = 0;
  uint32_t row_count = 0;
};

struct SymbolRecord {
  uint64_t address = 0;
  uint32_t size = 0;
  uint32_t offset = 0;  // Of `address` within the symbol.
  uint64_t name = 0;
};

struct Site {
  uint32_t name = 0;
  uint32_t linkage_name = 0;
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t discriminator = 0;
  uint32_t language = 0;

  bool operator==(const Site&) const = default;
};

enum RowFlags : uint8_t { kHasFile = 1, kHasScope = 2, kHasDiscriminator = 4 };
constexpr int kFlagBits = 3;

// What rows change as a block is decoded.
struct RowState {
  uint64_t end = 0;
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t scope = 0;
};

}  // namespace sonde::symbols::index_format
