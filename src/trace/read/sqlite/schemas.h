// The queries that turn each profiler's database into slices.
#pragma once

#include "trace/model.h"

namespace sonde::trace {

struct TableQuery {
  const char* table;  // It is asked only if the file has this.
  Kind kind;
  // Of: name, category, start, end, pid, device, thread or stream, link, value, args. Releases
  // differ, so the first that fits counts.
  std::vector<std::string> spellings;
};

struct Schema {
  const char* sign;  // A table that only this kind of file has.
  Usage usage;
  const char* rank;  // A query, or null.
  std::vector<TableQuery> queries;
};

const std::vector<Schema>& known_schemas();

}  // namespace sonde::trace
