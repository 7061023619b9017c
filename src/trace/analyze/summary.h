// Where a trace's time went. A summary is its JSON text, which docs/json.md describes.
#pragma once

#include "base/terminal.h"
#include "trace/selection.h"

namespace sonde::trace {

std::string summarize(const Store& store, const Selection& selection);

// `after` with a table of what has changed since `before`.
std::string with_diff(const std::string& before, const std::string& after);

std::string summary_text(const std::string& summary, const Style& style, size_t most_rows);
std::vector<std::string> warnings_of(const std::string& summary);

}  // namespace sonde::trace
