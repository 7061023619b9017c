#include "logs/read/line_times.h"

#include <algorithm>

#include "base/text.h"

namespace sonde::logs {

LineTimes::LineTimes(std::string_view text) {
  for (std::string_view row : split_lines(text)) {
    const Mark mark{parse_integer(take_word(row)).value_or(0),
                    parse_integer(take_word(row)).value_or(0)};
    const Mark last = marks_.empty() ? Mark{1, 1} : marks_.back();
    if (mark.line >= last.line && mark.time_ns >= last.time_ns && mark.time_ns < INT64_MAX / 2)
      marks_.push_back(mark);
  }
}

std::optional<int64_t> LineTimes::time_of(int64_t line) const {
  const auto next = std::ranges::upper_bound(marks_, line, {}, &Mark::line);
  return next == marks_.begin() ? std::nullopt : std::optional(next[-1].time_ns);
}

std::optional<int64_t> LineTimes::next_output(int64_t line, int64_t pause_ns) const {
  const std::optional<int64_t> time = time_of(line);
  if (!time) return std::nullopt;
  const auto next = std::ranges::lower_bound(marks_, *time + pause_ns, {}, &Mark::time_ns);
  return next == marks_.end() ? std::nullopt : std::optional(next->time_ns);
}

}  // namespace sonde::logs
