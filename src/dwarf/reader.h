// Address lookups in one file's DWARF. A unit is decoded when an address first falls in it.
#pragma once

#include <functional>
#include <memory>

#include "dwarf/companions.h"
#include "dwarf/split_units.h"
#include "dwarf/unit_code.h"

namespace sonde::dwarf {

// Each call spreads its work over all cores, but calls must not overlap. Damage costs the unit
// that it is in, and adds a warning.
class Reader {
 public:
  // `first_addresses` is a hint: other lookups are as right, but the first of them may be slow.
  Reader(const elf::Image& image, Companions& companions, Warnings& warnings,
         std::span<const uint64_t> first_addresses);

  // One chain per address, empty where nothing is known.
  std::vector<InlineChain> lookup(std::span<const uint64_t> addresses);

  // The entries of an address's chain, for its variables. The image must still be open.
  std::vector<Die> scopes_at(uint64_t address);

  // Passes on every unit's answers, one unit at a time. Their strings do not outlive the call.
  void for_each_unit(const std::function<void(const UnitAnswers&)>& visit);

 private:
  // A unit, or a line table that no unit names.
  struct Part {
    Unit* unit = nullptr;
    std::optional<uint64_t> line_offset;
    std::vector<Range> ranges;
    std::unique_ptr<UnitCode> code;
  };

  void open_supplement(const elf::Image& image, Companions& companions);
  void list_parts();
  void take_listed_ranges();
  void find_ranges(Part& part);
  void map_addresses();
  UnitCode& code_of(Part& part);

  const elf::Image& image_;
  Warnings& warnings_;
  File file_;
  std::unique_ptr<File> supplement_;
  LiveCode live_;
  SplitUnits split_units_;
  // In reverse order of the file: where units claim the same code, the first one wins.
  std::vector<Part> parts_;
  IntervalMap part_of_address_;
  std::optional<Dies> dies_;
};

}  // namespace sonde::dwarf
