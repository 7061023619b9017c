#pragma once

#include "base/terminal.h"
#include "profile/summary.h"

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

// One function in two runs, in seconds for each member.
struct Change {
  std::string name;
  double self_before = 0;
  double self_after = 0;
  double total_before = 0;
  double total_after = 0;
  bool is_noise = false;  // No larger than sampling alone would make it.
};

// Functions are matched by name, the largest change of own time first.
std::vector<Change> compare(const Profile& before, const Profile& after);

std::string diff_text(const Profile& before, const Profile& after, const TextOptions& options);

}  // namespace sonde::profile
