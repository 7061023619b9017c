#include "trace/json_cursor.h"

#include <fmt/compile.h>

#include <algorithm>
#include <utility>

#include "base/json_writer.h"
#include "base/text.h"
#include "trace/model.h"

namespace sonde::trace {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

bool take_char(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

std::optional<uint64_t> take_code_unit(std::string_view& text) {
  const auto unit =
      text.starts_with("\\u") && text.size() >= 6 ? parse_hex(text.substr(2, 4)) : std::nullopt;
  if (unit) text.remove_prefix(6);
  return unit;
}

void append_utf8(std::string& out, uint64_t code) {
  const int rest = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>(rest == 0 ? code : (0xff80 >> rest) | code >> (6 * rest));
  for (int i = rest - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
}

// Nearly all are digits with at most three decimals, which take one pass. Negative for the others.
int64_t plain_microseconds(std::string_view text) {
  constexpr uint64_t kScales[] = {1000, 100, 10, 1};
  uint64_t digits = 0;
  size_t point = text.size();
  for (size_t i = 0; i < text.size(); ++i) {
    if (is_digit(text[i])) {
      digits = 10 * digits + (text[i] - '0');
    } else if (text[i] != '.' || std::exchange(point, i) != text.size()) {
      return -1;
    }
  }
  const size_t decimals = text.size() - std::min(point + 1, text.size());
  if (point == 0 || point > 16 || decimals > 3) return -1;
  const uint64_t ns = digits * kScales[decimals];
  return ns < kLatest / 10 * 10 ? static_cast<int64_t>(ns) : -1;
}

void repair(JsonCursor& cursor, JsonWriter& out) {
  const char first = cursor.peek();
  if (first == '{') {
    out.begin_object();
    cursor.members([&](std::string_view key) { repair(cursor, out.key(unescaped(key))); });
    out.end_object();
  } else if (first == '[') {
    out.begin_array();
    cursor.items([&] { repair(cursor, out); });
    out.end_array();
  } else if (const std::string_view text = cursor.text();
             first != '"' &&
             (is_json_number(text) || text == "true" || text == "false" || text == "null")) {
    out.raw(text);
  } else {
    out.string(unescaped(text));
  }
}

}  // namespace

std::string_view JsonCursor::value() {
  const char first = peek();
  const char* begin = at_;
  if (first == '"') {
    string(is_lenient_);
  } else if (first == '{') {
    members([&](std::string_view) { value(); });
  } else if (first == '[') {
    items([&] { value(); });
  } else {
    scalar();
  }
  return {begin, at_};
}

// The first quote that is followed by the object's end or by its next key.
const char* JsonCursor::find_likely_end() const {
  const char* quote = at_;
  for (; (quote = std::find(quote, end_, '"')) != end_; ++quote) {
    JsonCursor rest({quote + 1, std::min<size_t>(end_ - quote - 1, 256)}, false);
    if (rest.take('}') && std::string_view(",]}{\0", 5).find(rest.peek()) != std::string_view::npos)
      break;
    if (rest.take(',') && !rest.string(false).empty() && rest.take(':')) break;
  }
  return quote;
}

std::string unescaped(std::string_view text) {
  constexpr std::string_view kLetters = "\"\\/bfnrt";
  std::string out;
  for (size_t plain = 0; (plain = text.find('\\')) != std::string_view::npos;) {
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (std::optional<uint64_t> code = take_code_unit(text)) {
      const auto low = *code >> 10 == 0x36 ? take_code_unit(text) : std::nullopt;
      append_utf8(out, low ? 0x10000 + ((*code & 0x3ff) << 10) + (*low & 0x3ff) : *code);
      continue;
    }
    const size_t known = text.size() > 1 ? kLetters.find(text[1]) : std::string_view::npos;
    out += known == std::string_view::npos ? '\\' : "\"\\/\b\f\n\r\t"[known];
    text.remove_prefix(known == std::string_view::npos ? 1 : 2);
  }
  return out += text;
}

std::string repaired_json(std::string_view text) {
  for (const bool is_lenient : {false, true}) {
    JsonWriter out;
    JsonCursor cursor(text, is_lenient);
    repair(cursor, out);
    if (cursor.ok() && cursor.peek() == '\0') return out.take();
  }
  return JsonWriter().begin_object().key("text").string(text).end_object().take();
}

bool is_json_number(std::string_view text) {
  take_char(text, '-');
  const std::string_view whole = take_digits(text);
  if (whole.empty() || (whole[0] == '0' && whole.size() > 1) || whole.size() > 100) return false;
  if (take_char(text, '.') && take_digits(text).empty()) return false;
  if (!take_char(text, 'e') && !take_char(text, 'E')) return text.empty();
  if (!take_char(text, '-')) take_char(text, '+');
  const size_t exponent = take_digits(text).size();
  return text.empty() && exponent >= 1 && exponent <= 2;  // Longer ones overflow a double.
}

std::optional<int64_t> parse_microseconds(std::string_view text) {
  if (const int64_t ns = plain_microseconds(text); ns >= 0) return ns;
  const bool is_negative = take_char(text, '-');
  const std::string_view whole = take_digits(text);
  const std::string_view fraction = take_char(text, '.') ? take_digits(text) : "";
  std::optional<int64_t> exponent = 0;
  if (take_char(text, 'e') || take_char(text, 'E')) {
    take_char(text, '+');
    exponent = parse_integer(std::exchange(text, {}));
  }
  if (whole.size() + fraction.size() == 0 || !text.empty() || !exponent || *exponent > 400 ||
      *exponent < -400)
    return std::nullopt;
  const auto digit = [&](size_t i) {
    return i < whole.size()                     ? whole[i] - '0'
           : i - whole.size() < fraction.size() ? fraction[i - whole.size()] - '0'
                                                : 0;
  };
  const int64_t count = std::ssize(whole) + *exponent + 3;
  int64_t ns = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (ns >= kLatest / 10) return std::nullopt;
    ns = 10 * ns + digit(i);
  }
  if (count >= 0 && digit(count) >= 5) ++ns;
  return is_negative ? -ns : ns;
}

std::string microseconds_text(int64_t ns) {
  return fmt::format(FMT_COMPILE("{}{}.{:03}"), ns < 0 ? "-" : "", std::abs(ns) / 1000,
                     std::abs(ns) % 1000);
}

}  // namespace sonde::trace
