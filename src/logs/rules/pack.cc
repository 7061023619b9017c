#include "logs/rules/pack.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "base/input.h"
#include "base/text.h"

namespace sonde::logs {
namespace {

constexpr std::string_view kRoles[] = {"harmless", "progress", "start",     "success", "noise",
                                       "error",    "pointer",  "symptom",   "wrapper", "stop",
                                       "likely",   "kill",     "exception", "cause",   "root"};
constexpr std::string_view kCategories[] = {
    "parameter",    "tiling",        "kernel-not-found", "environment",
    "device-fault", "out-of-memory", "network",          "collective-timeout",
    "hardware",     "host-crash",    "application",      "numerical",
    "storage",      "scheduler",     "unknown"};

std::string checked_category(std::string_view name, const std::string& place) {
  std::string category = lower_case(name);
  if (std::ranges::count(kCategories, category) == 0)
    fail("{}: '{}' is no category; these are: {}", place, name, fmt::join(kCategories, ", "));
  return category;
}

Role role_named(std::string_view name, const std::string& place) {
  if (equals_ignoring_case(name, "unknown")) return Role::error;
  const auto* role = std::ranges::find(kRoles, lower_case(name));
  if (role == std::end(kRoles))
    fail("{}: '{}' is no role; these are: {}", place, name, fmt::join(kRoles, ", "));
  return static_cast<Role>(role - kRoles);
}

std::string_view take_field(std::string_view& line) {
  const std::string_view field = line.substr(0, line.find('|'));
  line.remove_prefix(std::min(field.size() + 1, line.size()));
  return trim(field);
}

Pack parse_lines(const std::string& path, std::string_view text) {
  Pack pack;
  std::string hint;
  size_t number = 0;
  for (std::string_view line : split_lines(text)) {
    const std::string place = fmt::format("{}:{}", path, ++number);
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    Rule rule{std::string(take_field(line)), std::string(take_field(line))};
    if (rule.code == "advice") {
      pack.advice.emplace(rule.name, trim(line));
    } else if (rule.code == "hint") {
      hint = trim(line);
    } else if (line.find('|') == std::string_view::npos) {
      fail(
          "{}: a rule is code|name|category|role|meaning|advice|pattern, unless the file's name "
          "ends in .toml",
          place);
    } else {
      rule.category = checked_category(take_field(line), place);
      rule.role = role_named(take_field(line), place);
      rule.meaning = take_field(line);
      rule.advice = take_field(line);
      rule.pattern = trim(line);
      rule.hint = hint;
      rule.place = place;
      rule.is_final = rule.role == Role::stop || rule.role == Role::exception;
      pack.rules.push_back(std::move(rule));
    }
  }
  return pack;
}

class TomlReader {
 public:
  TomlReader(const std::string& path, Level level) : path_(path), level_(level) {}

  Pack read(const toml::table& table) {
    check_keys(table, {"hint", "advice", "rule"});
    Pack pack;
    if (const toml::node* advice = table.get("advice")) {
      for (const auto& [category, text] : as<toml::table>(*advice, "a table"))
        pack.advice.emplace(checked_category(category.str(), place_of(text)), text_of(text));
    }
    if (const toml::node* rules = table.get("rule")) {
      for (const toml::node& rule : as<toml::array>(*rules, "[[rule]], with two brackets")) {
        pack.rules.push_back(read_rule(as<toml::table>(rule, "a table")));
        pack.rules.back().hint = text_at(table, "hint");
      }
    }
    return pack;
  }

 private:
  Rule read_rule(const toml::table& table) const {
    check_keys(table, {"code", "name", "category", "role", "meaning", "advice", "pattern",
                       "example", "level", "final", "heading", "backtrace", "summary"});
    const std::string place = place_of(table);
    Rule rule{.code = text_at(table, "code"),
              .name = text_at(table, "name"),
              .category = checked_category(text_at(table, "category", "unknown"), place),
              .role = role_named(text_at(table, "role", "cause"), place),
              .meaning = text_at(table, "meaning"),
              .advice = text_at(table, "advice"),
              .pattern = text_at(table, "pattern"),
              .place = place,
              .is_final = flag_at(table, "final"),
              .is_heading = flag_at(table, "heading"),
              .is_in_backtrace = flag_at(table, "backtrace"),
              .is_summary = flag_at(table, "summary")};
    if (rule.code.empty() && rule.name.empty() && rule.pattern.empty())
      fail("{}: a rule needs a pattern or a code", place);
    rule.level = level_of(table, rule.role);
    if (const toml::array* examples = table["example"].as_array()) {
      for (const toml::node& example : *examples) rule.examples.push_back(text_of(example));
    } else if (table.contains("example")) {
      rule.examples.push_back(text_at(table, "example"));
    }
    return rule;
  }

  Level level_of(const toml::table& table, Role role) const {
    const std::string name = lower_case(text_at(table, "level"));
    if (name.empty()) return role <= Role::noise ? Level::debug : level_;
    if (name != "any" && name != "warning" && name != "error")
      fail("{}: a level is any, warning or error", place_of(*table.get("level")));
    return name == "any" ? Level::debug : name == "warning" ? Level::warning : Level::error;
  }

  std::string place_of(const toml::node& node) const {
    return fmt::format("{}:{}", path_, node.source().begin.line);
  }

  template <typename T>
  const toml::impl::wrap_node<T>& as(const toml::node& node, std::string_view expected) const {
    if (!node.is<T>()) fail("{}: this should be {}", place_of(node), expected);
    return *node.as<T>();
  }

  std::string text_of(const toml::node& node) const { return *as<std::string>(node, "a string"); }

  std::string text_at(const toml::table& table, const char* key, const char* absent = "") const {
    return table.contains(key) ? text_of(*table.get(key)) : absent;
  }

  bool flag_at(const toml::table& table, const char* key) const {
    return table.contains(key) && *as<bool>(*table.get(key), "true or false");
  }

  void check_keys(const toml::table& table, std::initializer_list<std::string_view> known) const {
    for (const auto& [key, value] : table) {
      if (std::ranges::count(known, key.str()) == 0)
        fail("{}: '{}' is no key here; these are: {}", place_of(value), key.str(),
             fmt::join(known, ", "));
    }
  }

  const std::string& path_;
  Level level_;
};

}  // namespace

Pack parse_pack(const std::string& path, std::string_view text, Level level) {
  refuse_utf16(path, text);
  if (!lower_case(path).ends_with(".toml")) return parse_lines(path, text);
  try {
    return TomlReader(path, level).read(toml::parse(text));
  } catch (const toml::parse_error& error) {
    fail("{}:{}: {}", path, error.source().begin.line, error.description());
  }
}

RE2::Options byte_options() {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  options.set_max_mem(int64_t{32} << 20);
  return options;
}

}  // namespace sonde::logs
