#include "base/launcher_label.h"

#include "base/text.h"

namespace sonde {
namespace {

std::optional<int64_t> take_bracketed(std::string_view& text) {
  const bool is_torch = take_prefix(text, "rank") || take_prefix(text, "default");
  std::optional<int64_t> rank = take_integer(text);
  if (rank && take_prefix(text, ",")) rank = take_integer(text);
  if (!rank || !take_prefix(text, "]")) return std::nullopt;
  const bool is_tagged = take_prefix(text, "<stdout>") || take_prefix(text, "<stderr>");
  if ((is_torch || is_tagged) && !take_prefix(text, ":")) return std::nullopt;
  return rank;
}

std::optional<int64_t> take_label(std::string_view& text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  if (take_prefix(text, "[")) return take_bracketed(text);
  const std::optional<int64_t> rank = take_integer(text);
  const bool ends_label = take_prefix(text, ":") && (text.empty() || text.starts_with(' '));
  return ends_label ? rank : std::nullopt;
}

}  // namespace

std::optional<int64_t> take_launcher_labels(std::string_view& line) {
  std::optional<int64_t> rank;
  std::string_view rest = line;
  while (const std::optional<int64_t> label = take_label(rest)) {
    rank = label;
    take_prefix(rest, " ");
    line = rest;
  }
  return rank;
}

std::optional<int64_t> rank_in_path(std::string_view path) {
  for (size_t at = path.size(); at-- > 0;) {
    std::string_view rest = path.substr(at);
    if (!take_prefix(rest, "rank")) continue;
    if (rest.starts_with('-') || rest.starts_with('_')) rest.remove_prefix(1);
    if (const auto rank = parse_integer(
            rest.substr(0, std::min<size_t>(rest.find_first_not_of("0123456789"), 7))))
      return rank;
  }
  return std::nullopt;
}

}  // namespace sonde
