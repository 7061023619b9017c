// Single events, as the page knows them.
#pragma once

#include "base/json_fwd.h"
#include "serve/timeline/viewport.h"

namespace sonde::serve {

// From `id`. Throws Error if the trace has no such event.
uint64_t event_number(const trace::Store& store, const Query& query);

Json place_json(const trace::Store& store, uint64_t i);
// With its details; null without one.
Json event_json(const trace::Store& store, std::optional<uint64_t> found);

}  // namespace sonde::serve
