// SQL over a timeline, which SQLite reads in place.
#pragma once

#include "base/table.h"
#include "trace/selection.h"

namespace sonde::trace {

// Gives the result to `take` in parts, of which there is at least one. Throws Error.
void query(const Store& store, const Selection& selection, const std::string& sql,
           const std::function<void(const Table&)>& take);

}  // namespace sonde::trace
