// The parts of a summary that explain its totals, as text and as JSON.
#pragma once

#include "base/json_writer.h"
#include "base/terminal.h"
#include "trace/analyze/summary.h"

namespace sonde::trace {

std::string breakdowns_text(const Summary& summary, const Style& style, size_t most_rows);

// As members of an open object.
void write_breakdowns(const Summary& summary, JsonWriter& out);

}  // namespace sonde::trace
