// .debug_aranges: the addresses of each unit, known without reading .debug_info.
#pragma once

#include <map>

#include "dwarf/live_code.h"

namespace sonde::dwarf {

// By the unit's offset. Compilers need not list a unit, and one without live code is left out.
using UnitRanges = std::map<uint64_t, std::vector<Range>>;

UnitRanges read_aranges(Bytes aranges, const LiveCode& live);

}  // namespace sonde::dwarf
