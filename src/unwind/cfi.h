#pragma once

#include "unwind/eh_frame.h"
#include "unwind/rules.h"

namespace sonde::unwind {

// Runs an entry's call-frame instructions up to `address`; false if they are damaged.
bool decode_row(const Fde& fde, uint64_t address, Row& row);

}  // namespace sonde::unwind
