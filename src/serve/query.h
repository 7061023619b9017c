// The parameters of one of the page's requests.
#pragma once

#include <map>

#include "base/error.h"
#include "base/text.h"
#include "job/catalogue.h"
#include "trace/model.h"

namespace sonde::serve {

struct Query {
  std::multimap<std::string, std::string> values;

  bool has(const char* name) const { return values.contains(name); }

  std::string text(const char* name) const {
    const auto found = values.find(name);
    return found == values.end() ? "" : found->second;
  }

  // Throws Error if it is no number and there is no `otherwise`.
  int64_t number(const char* name, std::optional<int64_t> otherwise = {}) const {
    const std::optional<int64_t> given = parse_integer(text(name));
    if (!given && !otherwise) fail("'{}' must be a number", name);
    return given ? std::clamp(*given, -trace::kLatest, trace::kLatest) : *otherwise;
  }

  job::Language language() const {
    return job::parse_language(text("lang")).value_or(job::Language::english);
  }
};

}  // namespace sonde::serve
