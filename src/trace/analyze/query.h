// SQL over a timeline, which SQLite reads in place.
#pragma once

#include "base/table.h"
#include "trace/selection.h"

namespace sonde::trace {

// Calls `take` with each batch of rows, and at least once. Throws Error.
void query(const Store& store, const Selection& selection, const std::string& sql,
           const std::function<void(const Table&)>& take);

}  // namespace sonde::trace
