#pragma once

#include "base/terminal.h"
#include "profile/analyze/summary.h"

namespace sonde::profile {

struct TextOptions {
  Style style;
  size_t rows = 20;
  double smallest_share = 0.01;  // Of a call that the tree shows.
  bool functions_only = false;
};

std::string text_report(const Profile& profile, const Summary& summary, const TextOptions& options);

// "task-clock", "monotonic" or "cpu-timer"; several are joined by commas.
std::string clock_names(const Profile& profile);
std::optional<record::Clock> parse_clock(std::string_view name);

std::string diff_text(const Profile& before, const Profile& after, const TextOptions& options);

}  // namespace sonde::profile
