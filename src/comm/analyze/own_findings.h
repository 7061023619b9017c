#pragma once

#include "comm/model.h"

namespace sonde::comm {

// Adds what the flights that sonde took show to the findings of stacks and exits. They are of any
// moment, also of a healthy job, so they count only if the job had come to a standstill.
void add_findings(const std::vector<Flight>& flights, std::vector<job::Finding>& findings);

}  // namespace sonde::comm
