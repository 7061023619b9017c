// Which files are logs.
#pragma once

#include <optional>
#include <string>

#include "job/runtimes.h"

namespace sonde::logs {

// Whether a file that was found in a folder may be a log or hold some, by its name.
bool has_log_name(std::string_view path);
// Whether it is a checkpoint, a library or the like, which no reader takes.
bool has_data_name(std::string_view path);
// Whether it can be nothing but a log.
bool has_log_suffix(std::string_view path);

bool is_binary(std::string_view head);

// Of "rank3.log", "rsl.error.0003", or torchrun's "attempt_0/3/stderr.log".
std::optional<int64_t> rank_of_log(std::string_view path);

// Where a runtime writes its logs, by its variables.
std::string root_of(const job::LogTree& tree);

}  // namespace sonde::logs
