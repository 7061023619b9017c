#pragma once

#include "dwarf/variables/die.h"

namespace sonde::dwarf {

// The expression that an attribute has for the instruction at `pc`, whether it is one or a list of
// them. Empty if there is none, or the list is damaged.
Bytes expression_at(const Datum& location, uint64_t pc);

}  // namespace sonde::dwarf
