// The answers to the page's requests, each JSON. Times are nanoseconds from the trace's start.
// All throw Error.
#pragma once

#include <map>

#include "base/text.h"
#include "serve/open_run.h"
#include "trace/write/dump.h"

namespace sonde::serve {

struct Query {
  std::multimap<std::string, std::string> values;

  std::string text(const char* name) const {
    const auto found = values.find(name);
    return found == values.end() ? "" : found->second;
  }

  int64_t number(const char* name, std::optional<int64_t> otherwise = {}) const {
    const std::optional<int64_t> given = parse_integer(text(name));
    if (!given && !otherwise) fail("'{}' must be a number", name);
    return given ? std::clamp(*given, -trace::kLatest, trace::kLatest) : *otherwise;
  }
};

std::string tracks(OpenRun& run, const Query& query);
std::string slices(OpenRun& run, const Query& query);
std::string pick(OpenRun& run, const Query& query);
std::string event(OpenRun& run, const Query& query);
std::string area(OpenRun& run, const Query& query);
std::string search(OpenRun& run, const Query& query);
// The same occurrence of an event's name in another run.
std::string counterpart(OpenRun& run, OpenRun& other, const Query& query);
void export_kernels(OpenRun& run, const Query& query, const trace::Write& write);

std::string verdict_of(OpenRun& run, const Query& query);
std::string stacks_of(OpenRun& run, const Query& query);
std::string flame_of(OpenRun& run, const Query& query);
std::string logs_of(OpenRun& run, const Query& query);
std::string log_lines(OpenRun& run, const Query& query);

// Only source code that one of the run's frames names, below one of `folders`.
std::string source_of(OpenRun& run, const Query& query, const std::vector<std::string>& folders);

}  // namespace sonde::serve
