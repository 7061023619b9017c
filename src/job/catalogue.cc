#include "job/catalogue.h"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/embed.h"
#include "base/text.h"

SONDE_EMBED(catalogue_text, SONDE_CATALOGUE);

namespace sonde::job {
namespace {

using Templates = std::map<std::string, std::array<std::string, 2>, std::less<>>;

// A table's key is joined to those of the tables around it by a dot.
void add_templates(const toml::table& table, const std::string& key, Templates& templates) {
  if (table.contains("en"))
    templates[key] = {table["en"].value_or(std::string()), table["zh"].value_or(std::string())};
  for (const auto& [name, node] : table) {
    if (const toml::table* inner = node.as_table())
      add_templates(*inner, (key.empty() ? "" : key + '.').append(name.str()), templates);
  }
}

const Templates& templates() {
  static const Templates all = [] {
    Templates found;
    add_templates(toml::parse(catalogue_text()), "", found);
    return found;
  }();
  return all;
}

// Of the bracket or brace at `open`.
size_t closing_of(std::string_view pattern, size_t open) {
  size_t at = open;
  for (int depth = 0; at + 1 < pattern.size(); ++at) {
    depth += pattern[at] == '[' || pattern[at] == '{' ? 1 : 0;
    if ((pattern[at] == ']' || pattern[at] == '}') && --depth == 0) break;
  }
  return at;
}

class Renderer {
 public:
  Renderer(const Message& message, Language language) : message_(message), language_(language) {
    // A verb at the start agrees with the subject.
    value_of("count");
  }

  std::string render(std::string_view pattern) {
    std::string text;
    while (!pattern.empty()) {
      const size_t open = std::min(pattern.find_first_of("[{"), pattern.size());
      text += pattern.substr(0, open);
      if (open == pattern.size()) break;
      const bool is_optional = pattern[open] == '[';
      const size_t close = closing_of(pattern, open);
      const std::string_view inner = pattern.substr(open + 1, close - open - 1);
      text += is_optional            ? optional_part(inner)
              : text.ends_with(". ") ? capitalized(field(inner))
                                     : field(inner);
      pattern.remove_prefix(close + 1);
    }
    return text;
  }

 private:
  std::string optional_part(std::string_view pattern) {
    const bool outer_has_gap = std::exchange(has_gap_, false);
    std::string text = render(pattern);
    return std::exchange(has_gap_, outer_has_gap) ? "" : text;
  }

  std::string field(std::string_view inner) {
    if (const size_t bar = inner.find('|'); bar != std::string_view::npos)
      return std::string(is_plural_ ? inner.substr(bar + 1) : inner.substr(0, bar));
    std::string text = value_of(inner);
    has_gap_ |= text.empty();
    return text;
  }

  std::string value_of(std::string_view name) {
    const auto found = std::ranges::find(message_.arguments, name, &Argument::name);
    if (found == message_.arguments.end()) return {};
    return std::visit([this](const auto& value) { return text_of(value); }, found->value);
  }

  static std::string text_of(const std::string& text) { return text; }

  std::string text_of(int64_t number) {
    is_plural_ = number != 1;
    return std::to_string(number);
  }

  std::string text_of(const RankSet& ranks) {
    constexpr size_t kLongest = 60;
    if (ranks.empty()) return {};
    std::string list = ranks.text();
    const bool is_long = list.size() > kLongest;
    if (is_long) list.resize(list.rfind(',', kLongest));
    is_plural_ = ranks.size() != 1;
    return job::render(
        {is_long ? "many-ranks" : "ranks", {{"count", ranks.size()}, {"list", list}}}, language_);
  }

  std::string text_of(const std::vector<Message>& messages) const {
    std::string text;
    for (const Message& message : messages) {
      if (!text.empty()) text += job::render({"separator"}, language_);
      text += job::render(message, language_);
    }
    return text;
  }

  const Message& message_;
  Language language_;
  bool is_plural_ = false;
  bool has_gap_ = false;
};

}  // namespace

std::optional<Language> parse_language(std::string_view name) {
  const std::string code = lower_case(name.substr(0, name.find_first_of("_-.")));
  if (code == "en") return Language::english;
  if (code == "zh") return Language::chinese;
  return std::nullopt;
}

Language language_of_locale() {
  for (const char* name : {"LC_ALL", "LC_MESSAGES", "LANG"}) {
    if (const std::string locale = environment(name); !locale.empty())
      return parse_language(locale).value_or(Language::english);
  }
  return Language::english;
}

std::string capitalized(std::string text) {
  if (!text.empty() && text[0] >= 'a' && text[0] <= 'z') text[0] += 'A' - 'a';
  return text;
}

bool has_message(std::string_view key) { return templates().contains(key); }

std::vector<std::string> message_keys() {
  std::vector<std::string> keys;
  for (const auto& [key, words] : templates()) keys.push_back(key);
  return keys;
}

std::string render(const Message& message, Language language) {
  const auto found = templates().find(message.key);
  if (found == templates().end()) return message.key;
  return Renderer(message, language).render(found->second[static_cast<size_t>(language)]);
}

}  // namespace sonde::job
