// The part of a timeline that a request is about.
#pragma once

#include "serve/api.h"

namespace sonde::serve {

struct Viewport {
  // From `from`, `to` and `lanes`, as "3.0,3.1" for two lanes of track 3; all lanes without it.
  Viewport(const trace::Store& store, const Query& query);

  int64_t from;  // On the trace's own clock.
  int64_t to;
  std::vector<trace::Lane> lanes;
};

// For each label, whether the regular expression finds something in its name.
std::vector<char> matching_labels(const trace::Store& store, const std::string& pattern);

}  // namespace sonde::serve
