// Text without the heap. Header-only and signal-safe.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string_view>

namespace sonde {

// NUL-terminated text that is cut short when it is full.
template <size_t kCapacity>
class FixedText {
 public:
  FixedText& operator<<(std::string_view text) {
    const size_t count = std::min(text.size(), kCapacity - 1 - size_);
    std::copy_n(text.data(), count, &chars_[size_]);
    size_ += count;
    chars_[size_] = '\0';
    return *this;
  }

  FixedText& operator<<(uint64_t number) {
    std::array<char, 20> digits = {};
    char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
    return *this << std::string_view(digits.begin(), end);
  }

  void clear() { chars_[size_ = 0] = '\0'; }
  const char* c_str() const { return chars_.data(); }
  std::string_view view() const { return {chars_.data(), size_}; }

 private:
  std::array<char, kCapacity> chars_ = {};
  size_t size_ = 0;
};

}  // namespace sonde
