// Tells a profiler's files by their content, and picks from a folder those that add something.
#pragma once

#include "trace/read/readers.h"

namespace sonde::trace {

enum class Format : uint8_t {
  unknown,
  recording,
  samples,
  chrome,
  rocprof_json,
  communication,
  database,
  xplane,
  perfetto,
  snapshot,
  rocprof_table,
  table,  // Any other text, which is taken for one of msprof's.
  closed,
};

// `head` is the start of the unpacked content.
Format format_of(std::string_view path, std::string_view head);

// What to do with a file of a format that only its maker can read.
std::string closed_format_advice(std::string_view path);

// Whether a file in a folder is worth a look at its content.
bool has_trace_name(std::string_view name);

// Whether its content is that of a profiler's timeline, and it can be opened again by its name.
bool is_surely_trace(const File& file);
// Whether it starts as a database or a trace that is no text does, whatever its name.
bool is_binary_trace(const File& file);

struct Choice {
  const File* file = nullptr;
  Format format = Format::unknown;
  Source source;
  bool has_only_counters = false;  // Another file has its kernels.
};

// Profilers write one run in several forms. Of those, the fullest is kept.
std::vector<Choice> choose_files(const std::vector<File>& files, Warnings& warnings);

}  // namespace sonde::trace
