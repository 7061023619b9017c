// All rules, built in and the user's, and how a line is matched against them.
#pragma once

#include <map>
#include <memory>

#include "base/error.h"
#include "logs/rules/rule.h"

namespace sonde::logs {

struct Match {
  const Rule* rule = nullptr;
  std::string code;
  // Whether any rule that matches says so.
  bool is_final = false;
  bool is_heading = false;
};

class Rules {
 public:
  // Only the built-in ones.
  Rules();
  // `files`, then the site's packs, then the built-in ones. A bad one of `files` throws Error; a
  // bad pack of the site's is left out with a warning, since it must not cost a job its verdict.
  Rules(const std::vector<std::string>& files, Warnings& warnings);
  ~Rules();

  // The most telling rule for a message, which is its `line` without prefixes.
  Match match(std::string_view message, std::string_view line = {},
              Level level = Level::error) const;

  // The users' rules may depend on a line's numbers, so every line must be tried against them.
  bool has_users() const { return first_built_in_ > 0; }
  bool users_match(std::string_view line) const;

  // By number or name, in any letter case; or else its family.
  std::vector<Match> explain(std::string_view code) const;

  std::string advice_for(const Rule& rule) const;
  const std::vector<Rule>& all() const { return rules_; }

 private:
  class Patterns;

  void add(const std::string& path, std::string_view text, bool is_users);
  void complete();
  const Rule* find_code(std::string_view code) const;
  Match match_codes(std::string_view message, size_t cue, Level level) const;

  std::vector<Rule> rules_;
  size_t first_built_in_ = 0;
  std::map<std::string, std::string> advice_;
  std::map<std::string, size_t> by_key_;
  std::unique_ptr<Patterns> users_;
  std::unique_ptr<Patterns> built_in_;  // A cue's number follows those of the rules.
};

// Where a site keeps its packs, the first in precedence first.
std::vector<std::string> site_folders();

}  // namespace sonde::logs
