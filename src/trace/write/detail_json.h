// Counters as JSON, which docs/json.md describes.
#pragma once

#include "base/json_fwd.h"
#include "trace/analyze/detail.h"

namespace sonde::trace {

std::string detail_json(const Detail& detail);

Json series_json(const std::vector<CounterSeries>& all);

Json counter_json(CounterValue value, std::string_view unit);

}  // namespace sonde::trace
