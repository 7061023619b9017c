// Splits a line into its message and what launchers, loggers and progress bars put before it.
#pragma once

#include "logs/read/plog.h"

namespace sonde::logs {

struct Line {
  std::string_view text;     // All but a progress bar.
  std::string_view message;  // With its own indentation.
  Origin origin;
  std::string writer;            // Its launchers' labels, which tell interleaved processes apart.
  std::optional<int64_t> label;  // The rank that a launcher's label gives.
  std::optional<Level> level;
  std::optional<PlogHead> record;

  bool has_global_label = false;  // PyTorch's "[rank3]:".
  bool is_fatal = false;          // Its level says so.
  bool is_from_system = false;    // It is the kernel's or a daemon's.
  bool has_bar = false;
  bool has_full_bar = false;
};

// `year` is the latest that the log has named, for times without one.
Line parse_line(std::string_view text, int64_t& year);

}  // namespace sonde::logs
