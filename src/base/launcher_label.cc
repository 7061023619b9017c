#include "base/launcher_label.h"

#include <cstring>

#include "base/text.h"

namespace sonde {
namespace {

// These run for every line of a log, so they leave out the generality of base/text.h.
[[gnu::always_inline]] inline bool skip(std::string_view& text, std::string_view prefix) {
  if (text.size() < prefix.size() || std::memcmp(text.data(), prefix.data(), prefix.size()) != 0)
    return false;
  text.remove_prefix(prefix.size());
  return true;
}

// -1 if there is none. A number of more digits is a time or an address.
int64_t take_rank(std::string_view& text) {
  constexpr size_t kMostDigits = 7;
  int64_t rank = 0;
  size_t size = 0;
  for (; size < text.size() && size < kMostDigits && text[size] >= '0' && text[size] <= '9'; ++size)
    rank = 10 * rank + (text[size] - '0');
  text.remove_prefix(size);
  return size > 0 ? rank : -1;
}

int64_t take_bracketed(std::string_view& text) {
  const bool is_torch = skip(text, "rank") || skip(text, "default") || skip(text, "Rank");
  if (skip(text, "prterun-") || skip(text, "mpirun-") || skip(text, "mpiexec-"))
    text.remove_prefix(std::min(text.substr(0, 100).find('@') + 1, text.size()));
  int64_t rank = take_rank(text);
  if (rank >= 0 && skip(text, ",")) rank = take_rank(text);
  if (rank < 0 || !skip(text, "]")) return -1;
  const bool is_tagged = skip(text, "<stdout>") || skip(text, "<stderr>");
  return (is_torch || is_tagged) && !skip(text, ":") ? -1 : rank;
}

int64_t take_label(std::string_view& text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  if (skip(text, "[")) return take_bracketed(text);
  const int64_t rank = take_rank(text);
  return skip(text, ":") && (text.empty() || text.starts_with(' ')) ? rank : -1;
}

}  // namespace

std::optional<int64_t> take_launcher_labels(std::string_view& line) {
  int64_t rank = -1;
  std::string_view rest = line;
  for (int64_t label = 0; (label = take_label(rest)) >= 0;) {
    rank = label;
    skip(rest, " ");
    line = rest;
  }
  return rank >= 0 ? std::optional(rank) : std::nullopt;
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
