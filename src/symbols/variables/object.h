// A typed value in a frame, and its parts.
#pragma once

#include "dwarf/variables/evaluator.h"
#include "dwarf/variables/types.h"

namespace sonde::symbols {

using dwarf::Die;
using dwarf::Gap;
using dwarf::Known;
using dwarf::Storage;

struct Object {
  Die type;
  Storage storage;
  const dwarf::Frame* frame = nullptr;
  // Of a bit field.
  uint8_t first_bit = 0;
  uint8_t bit_count = 0;

  explicit operator bool() const { return frame != nullptr; }

  // Its type without typedefs, and defined if it is only declared in its unit.
  Die definition() const;

  Object at(uint64_t address, Die other_type) const {
    return {other_type, {*frame->memory, address}, frame};
  }
  Known<uint64_t> integer() const;
  // What a pointer or a reference leads to.
  Object target() const;

  // `member` is the entry of a member or of a base class.
  Object part(Die member) const;
  // Also in its bases, and with `is_deep` in its members. Null if there is none.
  Object find(std::string_view name, bool is_deep = true) const;
};

// The members that an object holds, and its base classes.
std::vector<Die> parts_of(Die record);

}  // namespace sonde::symbols
