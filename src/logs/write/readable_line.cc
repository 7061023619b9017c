#include "logs/write/readable_line.h"

#include <fmt/core.h>

#include <deque>
#include <utility>

#include "base/text.h"
#include "logs/read/splitter.h"

namespace sonde::logs {
namespace {

// The states of a bar have the same words, but for their units: "2.1it/s" and "1.3s/it".
std::string words_in(std::string_view text) {
  std::string words;
  bool follows_number = false;
  for (const char c : text) {
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    follows_number =
        (c >= '0' && c <= '9') || c == '?' || (follows_number && (is_letter || c == '/'));
    if (is_letter && !follows_number) words += c;
  }
  return words;
}

// What follows a bar without a line's end comes last.
std::string without_middle(std::string_view text) {
  constexpr size_t kEachEnd = 1000;
  if (text.size() <= 3 * kEachEnd) return std::string(text);
  const auto boundary = [&](size_t at) {
    for (int back = 0; back < 3 && (text[at] & 0xc0) == 0x80; ++back) --at;
    return at;
  };
  const size_t head = boundary(kEachEnd);
  const size_t tail = boundary(text.size() - kEachEnd);
  return fmt::format("{} [… {} bytes …] {}", text.substr(0, head), tail - head, text.substr(tail));
}

}  // namespace

std::string readable_line(std::string_view line) {
  constexpr size_t kMostParts = 20;
  const std::string plain = without_colours(line);
  std::deque<std::string_view> parts;
  size_t dropped = 0;
  std::string last_words;
  for (const std::string_view part : split(plain, '\r')) {
    if (trim(part).empty()) continue;
    const std::string words = words_in(part);
    if (std::exchange(last_words, words) == words && !parts.empty()) parts.pop_back();
    parts.push_back(part);
    for (; parts.size() > kMostParts; parts.pop_front()) ++dropped;
  }
  std::string text = dropped > 0 ? fmt::format("[… {} …]", counted(dropped, "part")) : "";
  for (const std::string_view part : parts)
    text += (text.empty() ? "" : "\n") + without_middle(part);
  return text;
}

}  // namespace sonde::logs
