// stc-prof's tables of counters. A detail is its JSON text, which docs/json.md describes.
#pragma once

#include "base/terminal.h"
#include "trace/selection.h"

namespace sonde::trace {

struct DetailOptions {
  std::string modules = "DEFAULT";  // With commas between them.
  std::string kernel;               // A regular expression.
  bool has_every_launch = false;
};

// Throws UsageError.
void check(const DetailOptions& options);

// Throws Error if no kernel has counters.
std::string detail(const Store& store, const Selection& selection, const DetailOptions& options);

std::string detail_text(const std::string& detail, const Style& style);

// As JSON arrays: each kernel's totals for the summary, and one launch's series for the viewer.
std::string engine_totals(const Store& store, const Selection& selection);
std::string counter_series(const Store& store, uint64_t event);

}  // namespace sonde::trace
