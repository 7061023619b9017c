#include "base/json_writer.h"

#include <algorithm>

#include "base/json.h"

namespace sonde {

JsonWriter& JsonWriter::key(std::string_view name) { return string(name).end_key(); }

JsonWriter& JsonWriter::value(const Json& json) { return raw(dump(json)); }

JsonWriter& JsonWriter::string(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return c >= ' ' && c < 0x7f && c != '"' && c != '\\';
  };
  if (!std::ranges::all_of(text, is_plain)) return value(text);
  quote(text);
  return *this;
}

JsonWriter& JsonWriter::raw(std::string_view json) {
  separate();
  text_ += json;
  return *this;
}

JsonWriter& JsonWriter::new_line() {
  needs_new_line_ = true;
  return *this;
}

void JsonWriter::finish() {
  text_ += '\n';
  sink_(take());
}

JsonWriter& JsonWriter::open(char bracket) {
  separate();
  text_ += bracket;
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  constexpr size_t kPartSize = size_t{256} << 10;
  needs_comma_ = false;
  separate();
  text_ += bracket;
  if (sink_ && text_.size() >= kPartSize) {
    sink_(text_);
    text_.clear();
  }
  return *this;
}

}  // namespace sonde
