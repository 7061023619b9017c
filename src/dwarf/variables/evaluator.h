// Finds a variable in a frame. What cannot be known for sure is a gap, and is never guessed.
#pragma once

#include "dwarf/variables/frame.h"

namespace sonde::dwarf {

Storage storage_of(Die variable, const Frame& frame);

// Where the expression of an attribute, such as a string's length, says that something is.
Storage locate(const Datum& location, const Frame& frame, std::optional<uint64_t> object = {});

// A bound, a stride or a size: a constant, an expression, or a variable that holds it. `object` is
// the address of what it describes.
Known<uint64_t> dynamic_value(const Datum& datum, const Frame& frame,
                              std::optional<uint64_t> object);

}  // namespace sonde::dwarf
