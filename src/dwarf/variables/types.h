// What is asked of types.
#pragma once

#include "dwarf/variables/die.h"

namespace sonde::dwarf {

// Without typedefs and qualifiers. Null for void.
Die underlying(Die type);

bool is_record(Die type);  // Of an underlying type, as are the next three.
bool is_reference(Die type);
bool is_character(Die type);
bool is_fortran(Die die);

bool is_signed(Die type);

// 0 if it is not known, or depends on the object.
uint64_t size_of(Die type);

// The number of elements along a subrange; absent unless that is a constant.
std::optional<uint64_t> fixed_count(Die subrange);

// The type that stands at `index` among a template's type arguments.
Die template_argument(Die type, size_t index);

// As the source would spell it.
std::string type_text(Die type);

}  // namespace sonde::dwarf
