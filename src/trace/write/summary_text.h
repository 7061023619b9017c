// A summary as tables of text.
#pragma once

#include "base/terminal.h"
#include "trace/analyze/summary_diff.h"

namespace sonde::trace {

// Names are shortened unless `most_rows` is SIZE_MAX.
std::string summary_text(const Summary& summary, const Style& style, size_t most_rows);
std::string summary_text(const SummaryDiff& diff, const Style& style, size_t most_rows);

}  // namespace sonde::trace
