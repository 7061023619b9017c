// The devices' state during a run (record/devices.h), and what it says of a failure.
#pragma once

#include "base/error.h"
#include "base/input.h"
#include "devices/views.h"
#include "job/roster.h"

namespace sonde::devices {

// A row for each device, as it is now.
std::string sample_rows(const Devices& devices);

// Past `limit` bytes, older samples are thinned out. Throws Error.
void append_samples(const std::string& path, const std::string& rows, size_t limit = 8 << 20);

// What one node's samples say. Devices that stayed idle are entered as unused in the roster, and so
// are those outside `visible`, a list such as CUDA_VISIBLE_DEVICES has for each host. The others'
// recent use, in percent, is entered too. Throws Error.
std::vector<job::Finding> findings_of(Input& samples,
                                      const std::map<std::string, std::string>& visible,
                                      job::Roster& roster,
                                      std::map<std::string, int64_t>& use_by_host);

}  // namespace sonde::devices
