// Counters as text, in stc-prof's layout.
#pragma once

#include "base/terminal.h"
#include "trace/analyze/detail.h"

namespace sonde::trace {

std::string detail_text(const Detail& detail, const Style& style);

}  // namespace sonde::trace
