#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <ctime>

namespace sonde {
namespace {

bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r') || c == '\0'; }

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// The length of the harmless character at the start of `text`, or 0.
size_t printable_length(std::string_view text) {
  const auto first = static_cast<uint8_t>(text[0]);
  if (first < 0x80) return first >= 0x20 && first != 0x7f ? 1 : 0;
  const size_t length = std::countl_one(first);
  if (first < 0xc2 || first > 0xf4 || text.size() < length) return 0;
  for (const char c : text.substr(1, length - 1)) {
    if ((c & 0xc0) != 0x80) return 0;
  }
  const bool is_c1_control = first == 0xc2 && static_cast<uint8_t>(text[1]) < 0xa0;
  const std::string_view whole = text.substr(0, length);
  const bool is_surrogate = first == 0xed && static_cast<uint8_t>(text[1]) >= 0xa0;
  // These would reorder the text around them.
  const bool sets_direction = (whole >= "\xe2\x80\xaa" &&
                               whole <= "\xe2\x80\xae") ||  // NOLINT(misc-misleading-bidirectional)
                              (whole >= "\xe2\x81\xa6" &&
                               whole <= "\xe2\x81\xa9");  // NOLINT(misc-misleading-bidirectional)
  return is_c1_control || is_surrogate || sets_direction ? 0 : length;
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view take_word(std::string_view& text) {
  text = trim(text);
  const std::string_view word(text.begin(), std::ranges::find_if(text, is_blank));
  text = trim(text.substr(word.size()));
  return word;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!equals_ignoring_case(text.substr(0, prefix.size()), prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::optional<int64_t> take_integer(std::string_view& text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc()) return std::nullopt;
  text = {end, text.end()};
  return value;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(parts.back().size() + 1, text.size()));
  }
  return parts;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  take_prefix(text, "\xEF\xBB\xBF");
  std::vector<std::string_view> lines;
  for (std::string_view line : split(text, '\n')) {
    while (line.ends_with('\r')) line.remove_suffix(1);
    for (size_t cr = 0; (cr = line.find('\r')) != std::string_view::npos;) {
      lines.push_back(line.substr(0, cr));
      line.remove_prefix(cr + 1);
    }
    lines.push_back(line);
  }
  return lines;
}

std::string with_plain_blanks(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const bool is_blank = take_prefix(text, kNoBreakSpace);
    plain += is_blank ? ' ' : text[0];
    text.remove_prefix(is_blank ? 0 : 1);
  }
  return plain;
}

std::optional<uint64_t> parse_hex(std::string_view text) {
  take_prefix(text, "0x");
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, 16);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  const std::optional<int64_t> value = take_integer(text);
  return text.empty() ? value : std::nullopt;
}

std::optional<double> parse_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const bool is_whole = error == std::errc() && end == text.end();
  return is_whole && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::string to_hex(Bytes bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text(2 * bytes.size(), '0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    text[2 * i] = kDigits[bytes[i] >> 4];
    text[2 * i + 1] = kDigits[bytes[i] & 15];
  }
  return text;
}

std::string printable(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const size_t length = printable_length(text);
    if (length == 1) {
      safe += text[0];
    } else if (length > 1) {
      safe += text.substr(0, length);
    } else {
      safe += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

std::string printable_with_tabs(std::string_view text) {
  std::string safe;
  for (size_t tab = 0; (tab = text.find('\t')) != std::string_view::npos;
       text.remove_prefix(tab + 1)) {
    safe += printable(text.substr(0, tab)) + '\t';
  }
  return safe + printable(text);
}

std::string script_safe(std::string_view json) {
  std::string text;
  for (const char& c : json)
    text += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return text;
}

std::string dot_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c == '&' ? std::string_view("&amp;") : std::string_view(&c, 1);
  }
  return escaped;
}

std::string counted(uint64_t count, std::string_view noun) {
  const char* plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

std::string duration_text(int64_t ns) {
  for (const auto& [unit, name] : {std::pair(1e9, "s"), {1e6, "ms"}, {1e3, "us"}}) {
    const double count = static_cast<double>(ns) / unit;
    if (count >= 1 || count <= -1) return fmt::format("{:.3f} {}", count, name);
  }
  return fmt::format("{} ns", ns);
}

std::string size_text(double bytes) {
  constexpr std::array<std::string_view, 6> kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  const int decimals = unit == 0 || bytes >= 99.95 ? 0 : bytes >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", bytes, decimals, kUnits[unit]);
}

std::string shortened(std::string_view text, size_t size) {
  if (text.size() <= size) return std::string(text);
  while (size > 0 && (text[size] & 0xc0) == 0x80) --size;
  return std::string(text.substr(0, size)) + "...";
}

std::vector<std::string> wrapped(std::string_view text, size_t width) {
  // Chinese has three bytes for each character, which takes two columns.
  constexpr size_t kWideBytes = 3;
  const auto is_wide = [](char lead) { return (lead & 0xf0) == 0xe0 && (lead & 0x0f) >= 3; };
  const auto is_mark = [](std::string_view rest) {
    return rest.starts_with("\xE3\x80") || rest.starts_with("\xEF\xBC");
  };
  std::vector<std::string> lines(1);
  for (size_t column = 0; !text.empty();) {
    const size_t blanks = std::min(text.find_first_not_of(' '), text.size());
    std::string_view word = text.substr(blanks);
    const bool starts_wide = !word.empty() && is_wide(word[0]);
    const auto end = std::ranges::find_if(word, [&](char c) { return c == ' ' || is_wide(c); });
    word = word.substr(0, starts_wide ? kWideBytes : end - word.begin());
    const size_t columns =
        starts_wide ? 2 : std::ranges::count_if(word, [](char c) { return (c & 0xc0) != 0x80; });
    const bool breaks = column > 0 && column + blanks + columns > width && !is_mark(word);
    if (breaks) lines.emplace_back();
    lines.back().append(breaks ? 0 : blanks, ' ').append(word);
    column = breaks ? columns : column + blanks + columns;
    text.remove_prefix(blanks + word.size());
  }
  return lines;
}

std::string shell_word(std::string_view text) {
  if (!text.empty() && text.find_first_of(" \t\n\"'\\$`&|;<>()*?[]#~!{}") == std::string_view::npos)
    return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + '\'';
}

std::string number_set(std::vector<int64_t> numbers) {
  std::ranges::sort(numbers);
  std::string text;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() &&
           (numbers[last + 1] == numbers[last] || numbers[last + 1] - 1 == numbers[last])) {
      ++last;
    }
    if (!text.empty()) text += ',';
    text += std::to_string(numbers[first]);
    if (numbers[last] != numbers[first]) text += fmt::format("-{}", numbers[last]);
  }
  return text;
}

std::string numbered(std::string_view noun, std::vector<int64_t> numbers) {
  const std::string set = number_set(std::move(numbers));
  return fmt::format("{}{} {}", noun, parse_integer(set) ? "" : "s", set);
}

std::vector<std::pair<int64_t, int64_t>> parse_number_set(std::string_view text) {
  std::vector<std::pair<int64_t, int64_t>> ranges;
  for (const std::string_view part : split(text, ',')) {
    const std::optional<int64_t> first = parse_integer(trim(part.substr(0, part.find('-'))));
    const std::optional<int64_t> last = parse_integer(trim(part.substr(part.find('-') + 1)));
    if (!first || !last || *first > *last) return {};
    ranges.emplace_back(*first, *last);
  }
  return ranges;
}

std::string timestamp(const char* format) {
  timespec now = {};
  clock_gettime(CLOCK_REALTIME, &now);
  tm local = {};
  localtime_r(&now.tv_sec, &local);
  char text[64] = {};
  strftime(text, sizeof text, format, &local);
  return fmt::format("{}{:03}", text, now.tv_nsec / 1'000'000);
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace sonde
