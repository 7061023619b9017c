// Keeps a store's password out of recorded command lines. Header-only and signal-safe.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

namespace sonde::record {

// Overwrites with stars what stands before the @ of each redis:// address.
inline void hide_passwords(std::span<char> text) {
  const std::string_view all(text.data(), text.size());
  for (const std::string_view scheme : {"redis://", "rediss://", "valkey://"}) {
    for (size_t at = all.find(scheme); at != all.npos; at = all.find(scheme, at)) {
      at += scheme.size();
      const size_t end = all.find_first_of(std::string_view(" \t\n\0", 4), at);
      const size_t mark = all.rfind('@', end);
      if (mark != all.npos && mark > at) std::fill(&text[at], &text[mark], '*');
    }
  }
}

}  // namespace sonde::record
