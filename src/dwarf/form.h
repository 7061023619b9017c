// How attribute values are encoded.
#pragma once

#include <compare>
#include <optional>

#include "base/cursor.h"

namespace sonde::dwarf {

struct Encoding {
  uint16_t version = 0;
  uint8_t address_size = 0;
  uint8_t offset_size = 0;

  auto operator<=>(const Encoding&) const = default;
};

// A value as written. What the number means depends on the form; 0 is no form and no value.
struct Value {
  uint16_t form = 0;
  uint64_t number = 0;  // For DW_FORM_string, the text's offset in the cursor's section.

  explicit operator bool() const { return form != 0; }
};

// Reads the length that opens a unit, sets the offset size, and consumes and returns the unit.
Cursor take_unit(Cursor& cursor, Encoding& encoding);

// Absent for forms of varying size and for unknown ones.
std::optional<uint8_t> fixed_size(uint16_t form, Encoding encoding);

// An unknown form fails the cursor.
Value read_value(Cursor& cursor, uint16_t form, Encoding encoding);

}  // namespace sonde::dwarf
