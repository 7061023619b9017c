// Reads one file of rules.
#pragma once

#include <re2/re2.h>

#include <map>

#include "logs/rules/rule.h"

namespace sonde::logs {

struct Pack {
  std::vector<Rule> rules;
  std::map<std::string, std::string> advice;  // By category, for rules that have none.
};

// TOML if the name ends in .toml, and otherwise one rule on each line. A rule that names no level
// gets `level` in TOML. Throws Error.
Pack parse_pack(const std::string& path, std::string_view text, Level level);

// Logs hold any bytes.
RE2::Options byte_options();

}  // namespace sonde::logs
