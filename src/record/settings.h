// Settings reach the job as numbers with blanks between. Header-only and signal-safe.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace sonde::record {

inline int64_t take_number(std::string_view& text) {
  int64_t number = 0;
  const char* end = std::from_chars(text.begin(), text.end(), number).ptr;
  text = {std::min(end + 1, text.end()), text.end()};
  return number;
}

// `set` is a list of first and last ranks; an empty one has every process.
inline bool is_chosen(std::string_view set, int32_t rank) {
  bool is_in = set.empty();
  while (!set.empty()) {
    const int64_t first = take_number(set);
    is_in |= take_number(set) >= rank && rank >= first;
  }
  return is_in;
}

}  // namespace sonde::record
