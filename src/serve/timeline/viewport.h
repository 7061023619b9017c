// The part of a timeline that a request is about.
#pragma once

#include "base/json_fwd.h"
#include "serve/timeline/routes.h"

namespace sonde::serve {

struct Viewport {
  // From `from`, `to` and `lanes`, as "3.0,3.1,5-7" for two lanes of track 3 and all of tracks 5
  // to 7; all lanes without it.
  Viewport(const trace::Store& store, const Query& query);

  int64_t from;  // On the trace's own clock.
  int64_t to;
  std::vector<trace::Lane> lanes;
};

// Where an event starts on the page.
Json point_json(const trace::Store& store, uint64_t i);

// For each label, whether a search finds its name.
std::vector<char> matching_labels(const trace::Store& store, const std::string& pattern);

}  // namespace sonde::serve
