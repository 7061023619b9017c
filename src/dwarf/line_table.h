// One program of .debug_line, decoded.
#pragma once

#include <string>
#include <vector>

#include "dwarf/live_code.h"
#include "dwarf/location.h"
#include "dwarf/unit.h"

namespace sonde::dwarf {

class LineTable {
 public:
  // Holds from its address to that of the next row.
  struct Row {
    uint64_t address = 0;
    uint32_t file = 0;  // kGap where no line holds.
    uint32_t line = 0;
    uint32_t column = 0;
    uint32_t discriminator = 0;
  };
  static constexpr uint32_t kGap = ~uint32_t{0};

  LineTable() = default;
  // `unit` is null for a table that no unit names. Keeps the sequences before any damage.
  LineTable(const File& file, uint64_t offset, Unit* unit, const LiveCode& live,
            Warnings& warnings);

  // Ascending; the last is a gap.
  const std::vector<Row>& rows() const { return rows_; }

  // The index of the first row above `address`.
  size_t row_after(uint64_t address) const;

  // The place of the addresses just below row `index`.
  Place place_before(size_t index);

  // Empty if there is no such file. The view stays valid while the table lives.
  std::string_view path(uint32_t file);

 private:
  struct Name {
    std::string_view text;
    uint64_t directory = 0;
    std::string path;  // Joined on first use.
  };
  class Decoder;

  std::string_view compile_directory_;
  std::vector<Name> directories_;
  std::vector<Name> files_;
  std::vector<Row> rows_;
};

}  // namespace sonde::dwarf
