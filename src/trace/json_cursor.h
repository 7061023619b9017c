// A tolerant JSON parser for traces. A library's parser would refuse or change them: names may hold
// any bytes and unescaped quotes, and numbers must not pass through a double.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace sonde::trace {

// As with Cursor, a failure is permanent, and reading after it is harmless.
class JsonCursor {
 public:
  // A lenient cursor guesses which quote ends a string from the text after it, so it accepts
  // unescaped quotes but can misread valid JSON.
  JsonCursor(std::string_view text, bool is_lenient)
      : at_(text.data()), end_(at_ + text.size()), is_lenient_(is_lenient) {}

  bool ok() const { return ok_; }
  // Whether it failed because the text ended too early.
  bool is_truncated() const { return !ok_ && is_truncated_; }
  const char* at() const { return at_; }

  // The next character that is not blank; 0 at the end.
  char peek() {
    for (; at_ < end_; ++at_) {
      if (const char next = *at_; static_cast<unsigned char>(next) > ' ') [[likely]]
        return next;
    }
    return '\0';
  }

  bool take(char c) { return peek() == c && ++at_ != nullptr; }

  // A string's inside, still escaped; or the text of any other value.
  [[gnu::always_inline]] std::string_view text() {
    const char first = peek();
    return first == '"'            ? string(is_lenient_)
           : (first | 0x20) == '{' ? value()
                                   : scalar();  // Or '['.
  }

  // The whole text of a value.
  std::string_view value();

  // Calls visit(key), which must consume the value, for each member of an object.
  template <typename Visit>
  void members(const Visit& visit) {
    if (!take('{') || ++depth_ > kDeepest) return fail();
    while (ok_ && !take('}')) {
      const std::string_view key = string(false);
      if (!take(':')) return fail();
      visit(key);
      if (!take(',') && peek() != '}') return fail();
    }
    --depth_;
  }

  // The same for the items of an array.
  template <typename Visit>
  void items(const Visit& visit) {
    if (!take('[') || ++depth_ > kDeepest) return fail();
    const bool was_lenient = is_lenient_;
    is_lenient_ = false;
    while (ok_ && !take(']')) {
      visit();
      if (!take(',') && peek() != ']') return fail();
    }
    is_lenient_ = was_lenient;
    --depth_;
  }

 private:
  static constexpr int kDeepest = 256;

  void fail() {
    if (ok_) is_truncated_ = at_ >= end_;
    ok_ = false;
    end_ = at_;
  }

  // Eight bytes at a time.
  [[gnu::always_inline]] const char* find_quote_or_backslash(const char* at) const {
    constexpr uint64_t kOnes = 0x0101010101010101;
    for (uint64_t word = 0; end_ - at >= 8; at += 8) {
      std::memcpy(&word, at, 8);
      const uint64_t quotes = word ^ kOnes * '"';
      const uint64_t backslashes = word ^ kOnes * '\\';
      const uint64_t hits =
          (((quotes - kOnes) & ~quotes) | ((backslashes - kOnes) & ~backslashes)) & kOnes << 7;
      if (hits != 0) return at + __builtin_ctzll(hits) / 8;
    }
    while (at < end_ && *at != '"' && *at != '\\') ++at;
    return at;
  }

  [[gnu::always_inline]] std::string_view scalar() {
    const char* last = at_;
    while (last < end_ && *last > '"' && *last != ',' && (*last | 0x20) != '}') ++last;  // Or ']'.
    const char* first = std::exchange(at_, last);
    if (last == first || last == end_) fail();
    return {first, last};
  }

  [[gnu::always_inline]] std::string_view string(bool is_lenient) {
    if (!take('"')) return fail(), std::string_view();
    const char* first = at_;
    const char* last = is_lenient ? find_likely_end() : find_quote_or_backslash(first);
    at_ = last;
    if (last < end_ && *last == '"') [[likely]]
      return {first, at_++};
    return rest_of_string(first);
  }

  std::string_view rest_of_string(const char* first) {
    while (end_ - at_ >= 2 && *at_ == '\\') at_ = find_quote_or_backslash(at_ + 2);
    if (at_ < end_ && *at_ == '"') return {first, at_++};
    at_ = end_;
    return fail(), std::string_view();
  }

  const char* find_likely_end() const;

  const char* at_;
  const char* end_;
  bool is_lenient_;
  bool ok_ = true;
  bool is_truncated_ = false;
  int depth_ = 0;
};

// Invalid escapes are kept as they are.
std::string unescaped(std::string_view text);

// Valid JSON for a value that a JsonCursor has read, with its numbers as they were.
std::string repaired_json(std::string_view text);

bool is_json_number(std::string_view text);

// Converts decimal microseconds to nanoseconds exactly. Absent if malformed or out of range.
std::optional<int64_t> parse_microseconds(std::string_view text);
std::string microseconds_text(int64_t ns);

}  // namespace sonde::trace
