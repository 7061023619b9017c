// What /proc/<pid>/task/<tid> says about a thread. Header-only and signal-safe.
#pragma once

#include <charconv>
#include <cstdint>
#include <string_view>

namespace sonde {

// The value of a line such as "State:\tS (sleeping)" in a status file; empty if there is none.
inline std::string_view status_field(std::string_view status, std::string_view name) {
  while (!status.empty()) {
    const size_t newline = status.find('\n');
    std::string_view line(status.data(),
                          newline == std::string_view::npos ? status.size() : newline);
    status.remove_prefix(line.size() < status.size() ? line.size() + 1 : line.size());
    if (line.size() > name.size() + 1 && line.starts_with(name) && line[name.size()] == ':') {
      line.remove_prefix(name.size() + 2);
      return line;
    }
  }
  return {};
}

// A signal set such as SigBlk, a bit for each signal from 1.
inline uint64_t status_signals(std::string_view status, std::string_view name) {
  const std::string_view text = status_field(status, name);
  uint64_t bits = 0;
  std::from_chars(text.begin(), text.end(), bits, 16);
  return bits;
}

}  // namespace sonde
