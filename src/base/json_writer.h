// Writes JSON piece by piece, for output that is too large or too slow to build as a Json value.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/json_fwd.h"

namespace sonde {

// It adds the commas and the escapes. The caller must balance objects and arrays.
class JsonWriter {
 public:
  using Sink = std::function<void(std::string_view)>;

  // Collects the text for take().
  JsonWriter() = default;
  // Gives the text to `sink` in parts, the last of them in finish().
  explicit JsonWriter(Sink sink) : sink_(std::move(sink)) {}

  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);
  // A literal must need no escapes. Not checking it makes a trace's dump faster.
  template <size_t kSize>
  JsonWriter& key(const char (&literal)[kSize]) {
    quote({literal, kSize - 1});
    return end_key();
  }

  JsonWriter& value(const Json& json);
  // Bytes that are not UTF-8 become U+FFFD.
  JsonWriter& string(std::string_view text);
  // It must be finite.
  template <typename Number>
  JsonWriter& number(Number finite) {
    return raw(fmt::to_string(finite));
  }
  template <typename Number>
  JsonWriter& number(std::optional<Number> finite) {
    return finite ? number(*finite) : null();
  }
  JsonWriter& null() { return raw("null"); }
  // Text that is JSON already, such as a decimal that a double would round.
  JsonWriter& raw(std::string_view json);

  // Puts whatever comes next on a new line.
  JsonWriter& new_line();

  std::string take() { return std::exchange(text_, {}); }
  // Ends the last line.
  void finish();

 private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);
  JsonWriter& end_key() {
    text_ += ':';
    needs_comma_ = false;
    return *this;
  }
  void quote(std::string_view plain) {
    separate();
    text_ += '"';
    text_ += plain;
    text_ += '"';
  }
  void separate() {
    if (std::exchange(needs_comma_, true)) text_ += ',';
    if (std::exchange(needs_new_line_, false)) text_ += '\n';
  }

  Sink sink_;
  std::string text_;
  bool needs_comma_ = false;
  bool needs_new_line_ = false;
};

}  // namespace sonde
