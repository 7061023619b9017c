#pragma once

#include <optional>

#include "unwind/address_space.h"
#include "unwind/machine.h"

namespace sonde::unwind {

// Evaluates the length-prefixed DWARF expression at `address`, with `first` already on its stack.
// Absent if it is damaged, does not end, or needs a register or memory that is not there.
std::optional<uint64_t> evaluate(AddressSpace& space, const Registers& registers, uint64_t address,
                                 std::optional<uint64_t> first);

}  // namespace sonde::unwind
