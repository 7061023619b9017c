#pragma once

#include "trace/analyze/collectives.h"

namespace sonde::trace {

// Goes back from the work that ends last. A collective leads to the rank that joined it last, work
// that was launched late to its host, and the host to the device that it last waited for. Waits for
// events are not recorded, so other work leads to whatever ended last before it on its device.
std::optional<CriticalPath> find_critical_path(const Survey& survey,
                                               const Collectives& collectives);

}  // namespace sonde::trace
