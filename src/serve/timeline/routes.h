// The answers about a trace, each JSON. Times are nanoseconds from the whole trace's start.
// All throw Error.
#pragma once

#include "serve/open_trace.h"
#include "serve/query.h"
#include "trace/write/dump.h"

namespace sonde::serve {

std::string tracks(OpenTrace& run, const Query& query);
std::string slices(OpenTrace& run, const Query& query);
std::string pick(OpenTrace& run, const Query& query);
std::string event(OpenTrace& run, const Query& query);
std::string search(OpenTrace& run, const Query& query);

std::string area(OpenTrace& run, const Query& query);
void export_kernels(OpenTrace& run, const Query& query, const trace::Write& write);

// The collectives in a stretch of time, and the one that an event is part of.
std::string collectives(OpenTrace& run, const Query& query);
std::string collective(OpenTrace& run, const Query& query);

// The event of another run that does the same as this one; null if that is not clear.
std::string counterpart(OpenTrace& run, OpenTrace& other, const Query& query);

}  // namespace sonde::serve
