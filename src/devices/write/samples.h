// The devices' state during a run (record/devices.h).
#pragma once

#include "base/error.h"
#include "devices/write/views.h"

namespace sonde::devices {

// A row for each device, as it is now.
std::string sample_rows(const Devices& devices);

// Past `limit` bytes, older samples are thinned out. Throws Error.
void append_samples(const std::string& path, const std::string& rows, size_t limit = 8 << 20);

}  // namespace sonde::devices
