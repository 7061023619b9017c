// A unit's abbreviations, each compiled into steps that read what lookups need and leap the rest.
#pragma once

#include <array>
#include <vector>

#include "dwarf/form.h"

namespace sonde::dwarf {

// The attributes that lookups need.
enum Field : uint8_t {
  kName,
  kLinkageName,
  kOrigin,
  kLowPc,
  kHighPc,
  kRanges,
  kCallFile,
  kCallLine,
  kCallColumn,
  kDiscriminator,
  kStmtList,
  kLanguage,
  kCompDir,
  kStrOffsetsBase,
  kAddrBase,
  kRangesBase,
  kLocationsBase,
  kDwoName,
  kDwoId,
  kFieldCount
};

class Entry {
 public:
  Value operator[](Field field) const { return has(field) ? values_[field] : Value{}; }
  bool has(Field field) const { return ((present_ >> field) & 1) != 0; }
  void clear() { present_ = 0; }
  void set(Field field, Value value) {
    present_ |= 1U << field;
    values_[field] = value;
  }

 private:
  uint32_t present_ = 0;
  std::array<Value, kFieldCount> values_;
};

struct Abbreviation {
  uint64_t code = 0;
  uint16_t tag = 0;
  bool has_children = false;
  bool has_code = false;  // It is a function or an inlined call, with addresses.
  uint32_t size = 0;      // Of all its values, or kVaries.
  uint32_t first_step = 0;
  uint32_t step_count = 0;

  static constexpr uint32_t kVaries = ~uint32_t{0};
};

class AbbreviationTable {
 public:
  // Keeps the abbreviations before any damage.
  AbbreviationTable(Cursor cursor, Encoding encoding);

  const Abbreviation* find(uint64_t code) const {
    if (code - 1 < list_.size() && list_[code - 1].code == code) return &list_[code - 1];
    return search(code);
  }

  void read(const Abbreviation& abbreviation, Cursor& cursor, Entry& entry) const;

  void skip(const Abbreviation& abbreviation, Cursor& cursor, Entry& scratch) const {
    if (abbreviation.size != Abbreviation::kVaries) {
      cursor.skip(abbreviation.size);
    } else {
      read(abbreviation, cursor, scratch);
    }
  }

 private:
  // Skips `leap` bytes, then reads one value unless `form` is 0.
  struct Step {
    uint32_t leap = 0;
    uint16_t form = 0;
    Field field = kFieldCount;  // kFieldCount if the value is not wanted.
    int64_t constant = 0;
  };

  void compile(Cursor& cursor, Abbreviation& abbreviation);
  const Abbreviation* search(uint64_t code) const;

  Encoding encoding_;
  std::vector<Abbreviation> list_;
  std::vector<Step> steps_;
};

}  // namespace sonde::dwarf
