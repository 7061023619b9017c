// Units of .debug_info, and the files that hold them. Reading is lazy and thread-safe.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "base/interval_map.h"
#include "dwarf/abbreviations.h"
#include "dwarf/location.h"
#include "dwarf/sections.h"

namespace sonde::dwarf {

class Unit;

// Owns the sections of one ELF file and finds its units.
class File {
 public:
  // Damage ends the list of units, with a warning.
  File(std::string path, Sections sections, Warnings& warnings);

  const std::string& path() const { return path_; }
  const Sections& sections() const { return sections_; }
  Sections& sections() { return sections_; }
  std::deque<Unit>& units() { return units_; }
  Unit* unit_containing(uint64_t offset);
  const AbbreviationTable& abbreviations(uint64_t offset, Encoding encoding);

  File* supplement = nullptr;

 private:
  std::string path_;
  Sections sections_;
  std::deque<Unit> units_;
  std::vector<uint64_t> unit_ends_;
  std::mutex mutex_;
  std::map<std::pair<uint64_t, Encoding>, AbbreviationTable> tables_;
};

// Where a split unit's parts begin in the shared sections of a .dwp file.
struct PackageOffsets {
  uint64_t info = 0;
  uint64_t abbrev = 0;
  uint64_t str_offsets = 0;
  uint64_t rnglists = 0;
  uint64_t locations = 0;
};

class Unit {
 public:
  // Consumes the unit at the cursor. Throws Error if its header is damaged.
  Unit(File& file, Cursor& cursor);

  // Makes this the split half of `skeleton`. Call it before anything else; later calls do nothing.
  void attach(Unit& skeleton, const PackageOffsets& offsets);

  const File& file() const { return file_; }
  uint64_t offset() const { return offset_; }
  Encoding encoding() const { return encoding_; }
  bool can_hold_code() const;

  // The entries from the root on. Offsets are those of the section.
  Cursor entries() const { return entries_; }
  const AbbreviationTable& abbreviations();
  const Entry& root();
  std::optional<uint64_t> split_id();

  std::string_view string(Value value);

  // Appends the entry's address ranges. Throws Error if their list is damaged.
  void read_ranges(const Entry& entry, std::vector<Range>& ranges);

  // The function that the entry at `offset` is, or is an instance or a definition of.
  Function function_at(uint64_t offset);

  // The unit is null if the value is no reference.
  std::pair<Unit*, uint64_t> follow(Value reference);
  // These three throw Error at damage.
  uint64_t address(Value value);
  uint64_t indexed_address(uint64_t index);
  uint64_t base_address() { return main_unit().address(main_unit().root()[kLowPc]); }

  bool is_split() const { return skeleton_ != nullptr; }
  Language language();
  Cursor abbreviation_bytes();
  Cursor location_list(Value value);

 private:
  void load_root();
  bool read_entry(uint64_t offset, Entry& entry) const;
  void read_range_pairs(uint64_t offset, std::vector<Range>& ranges);
  void read_range_list(Value value, std::vector<Range>& ranges);
  Unit& main_unit() { return skeleton_ != nullptr ? *skeleton_ : *this; }

  File& file_;
  uint64_t offset_ = 0;
  Encoding encoding_;
  uint8_t type_ = 0;
  uint64_t abbrev_offset_ = 0;
  std::optional<uint64_t> header_id_;
  Cursor entries_;

  std::once_flag loaded_;
  const AbbreviationTable* table_ = nullptr;
  std::unique_ptr<Entry> root_;
  Unit* skeleton_ = nullptr;
  uint64_t str_offsets_base_ = 0;
  uint64_t rnglists_base_ = 0;
  uint64_t locations_base_ = 0;
};

}  // namespace sonde::dwarf
