// Keeps a timeline's summary on disk, so that asking again does not even open the store.
#pragma once

#include "trace/analyze/summary.h"
#include "trace/timeline.h"

namespace sonde::trace {

// Calls `make`, which must summarize the whole timeline, unless the cache has its result.
Summary cached_summary(Timeline& timeline, const std::function<Summary()>& make);

}  // namespace sonde::trace
