// When the lines of a log were written, from the file that `sonde run --log` keeps beside it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace sonde::logs {

class LineTimes {
 public:
  // Each line of `text` has the number of a log's line and the time at which that began.
  explicit LineTimes(std::string_view text);

  std::optional<int64_t> time_of(int64_t line) const;

  // Of the first output that came at least `pause_ns` after the line.
  std::optional<int64_t> next_output(int64_t line, int64_t pause_ns) const;

 private:
  struct Mark {
    int64_t line = 0;
    int64_t time_ns = 0;
  };
  std::vector<Mark> marks_;  // Ascending in both.
};

}  // namespace sonde::logs
