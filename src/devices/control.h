#pragma once

#include "devices/read/survey.h"

namespace sonde::devices {

// The steps for all of `operations`, once each has passed its checks. `is_forced` goes on where the
// device, or one that its reset reaches, cannot tell whether tasks run. Throws Error.
std::vector<Step> plan_control(Survey& survey, const Device& device,
                               const std::vector<Operation>& operations, bool is_forced);

}  // namespace sonde::devices
