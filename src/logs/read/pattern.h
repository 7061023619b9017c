// RE2 on views of logs, which hold any bytes.
#pragma once

#include <re2/re2.h>

#include <optional>
#include <string_view>

namespace sonde::logs {

class Pattern : public RE2 {
 public:
  explicit Pattern(const std::string& pattern) : RE2(pattern, RE2::Latin1) {}

  template <typename... Groups>
  bool find(std::string_view text, Groups*... groups) const {
    return PartialMatch(re2::StringPiece(text.data(), text.size()), *this, groups...);
  }

  std::optional<int64_t> find_number(std::string_view text) const {
    int64_t number = 0;
    return find(text, &number) ? std::optional(number) : std::nullopt;
  }
};

}  // namespace sonde::logs
