// What a caller's debug information says of the arguments that it passed.
#pragma once

#include <functional>

#include "dwarf/variables/frame.h"

namespace sonde::dwarf {

// The entry of the call that `frame`'s caller is in; null if there is none, or if tail calls may
// have come between the two. `evaluate_target` gives the address of an indirect call.
Die call_site_of(const Frame& frame,
                 const std::function<Known<uint64_t>(const Datum&)>& evaluate_target);

// The argument that went in this DWARF register, or that stands for this parameter; else null.
Die argument_in(Die call_site, uint64_t register_number);
Die argument_for(Die call_site, Die parameter);

// The register that an expression of one operation names.
std::optional<uint64_t> register_named_by(Bytes code);

}  // namespace sonde::dwarf
