// What the devices' samples of a run say of its failure or slowness.
#pragma once

#include "base/input.h"
#include "job/roster.h"

namespace sonde::devices {

// What one node's samples say. Devices that stayed idle are entered as unused in the roster, and so
// are those outside `visible`, a list such as CUDA_VISIBLE_DEVICES has for each host. The others'
// recent use, in percent, is entered too. Throws Error.
std::vector<job::Finding> findings_of(Input& samples,
                                      const std::map<std::string, std::string>& visible,
                                      job::Roster& roster,
                                      std::map<std::string, int64_t>& use_by_host);

}  // namespace sonde::devices
