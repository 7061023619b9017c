#include "logs/rules.h"

#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>
#include <deque>

#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"

SONDE_EMBED(ascend_rules, SONDE_RULES "/ascend.rules");
SONDE_EMBED(gpu_rules, SONDE_RULES "/gpu.rules");
SONDE_EMBED(host_rules, SONDE_RULES "/host.rules");

namespace sonde::logs {
namespace {

constexpr std::string_view kRoles[] = {"harmless",  "noise", "unknown", "symptom",
                                       "wrapper",   "stop",  "likely",  "kill",
                                       "exception", "cause", "root"};
constexpr std::string_view kCategories[] = {
    "parameter",          "tiling",       "kernel-not-found",
    "environment",        "device-fault", "out-of-memory",
    "collective-timeout", "network",      "hardware",
    "host-crash",         "unknown"};

// How codes are spelled. Process ids and sizes have six digits too, so a number needs its cue.
struct Cue {
  const char* prefix;
  const char* pattern;
};
constexpr Cue kCues[] = {
    {"",
     R"((?i:(?:err(?:or)?[ _]?(?:code|no)(?: is)?|result|\bret(?:urn|_?code)?|failed|status|with error|\bcode)[ :=\[]+)([1-5](?:00|07|48|61)\d{3})\b)"},
    {"", R"(\b(E[1-9A-Z]\d{4})\b)"},
    {"",
     R"(\b(ACL(?:NN_ERR|_ERROR)_\w+|(?:cuda|hip)Error[A-Z]\w+|nccl\w+(?:Error|Usage|Argument)|HCCL_E_\w+))"},
    {"", R"((?:retCode|InnerCode) ?= ?(0x[0-9a-f]+))"},
    {"hccl:", R"((?:hcclRet -> |HCCL\(.*\bret\[|[Hh]ccl.*error code is )([1-9]\d?)\b)"},
    {"hccl:", R"(errNo\[0x0{8,9}50{5,6}([1-9])\])"},
    {"cuda:",
     R"((?i:(?:cuda|hip) (?:runtime )?(?:error|failure)(?: code)?[ :=(]+)([1-9]\d{0,2})\b)"},
    {"xid:", R"(Xid \([^)]*\): (\d+))"}};

std::string_view take_field(std::string_view& line) {
  const std::string_view field = line.substr(0, line.find('|'));
  line.remove_prefix(std::min(field.size() + 1, line.size()));
  return trim(field);
}

bool is_in_family(std::string_view family, std::string_view code) {
  if (family.ends_with(":x")) return code.starts_with(family.substr(0, family.size() - 1));
  return !family.starts_with("0x") && std::ranges::equal(family, code, [](char f, char c) {
    return f == 'x' || std::tolower(f) == c;
  });
}

// Logs hold any bytes.
RE2::Options byte_options() {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  options.set_max_mem(int64_t{64} << 20);
  return options;
}

}  // namespace

struct Rules::Patterns {
  RE2::Set set{byte_options(), RE2::UNANCHORED};
  std::deque<RE2> each;
  std::vector<const Rule*> owners;  // The cues come after these.

  void add(const std::string& pattern) {
    set.Add(pattern, nullptr);
    each.emplace_back(pattern, byte_options());
  }
};

Rules::Rules(const std::vector<std::string>& files) : patterns_(std::make_unique<Patterns>()) {
  for (const std::string& path : files) parse(path, read_file(path, size_t{16} << 20));
  parse("ascend.rules", ascend_rules());
  parse("gpu.rules", gpu_rules());
  parse("host.rules", host_rules());
  for (size_t i = 0; i < rules_.size(); ++i) {
    by_key_.emplace(lower_case(rules_[i].code), i);
    by_key_.emplace(lower_case(rules_[i].name), i);
    if (rules_[i].pattern.empty()) continue;
    patterns_->add(rules_[i].pattern);
    patterns_->owners.push_back(&rules_[i]);
  }
  by_key_.erase("");
  for (const Cue& cue : kCues) patterns_->add(cue.pattern);
  if (!patterns_->set.Compile()) fail("the rules' patterns are too large");
}

Rules::~Rules() = default;

void Rules::parse(const std::string& path, std::string_view text) {
  std::string hint;
  size_t number = 0;
  for (std::string_view line : split_lines(text)) {
    ++number;
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    Rule rule{std::string(take_field(line)), std::string(take_field(line))};
    if (rule.code == "advice") {
      advice_.emplace(rule.name, trim(line));
      continue;
    }
    if (rule.code == "hint") {
      hint = trim(line);
      continue;
    }
    rule.category = lower_case(take_field(line));
    const auto* role = std::ranges::find(kRoles, lower_case(take_field(line)));
    rule.meaning = take_field(line);
    rule.advice = take_field(line);
    rule.pattern = trim(line);
    if (std::ranges::count(kCategories, rule.category) == 0 || role == std::end(kRoles)) {
      fail(
          "{}:{}: a rule is code|name|category|role|meaning|advice|pattern, with a known category "
          "and role",
          path, number);
    }
    if (const RE2 pattern(rule.pattern, byte_options()); !pattern.ok())
      fail("{}:{}: the pattern: {}", path, number, pattern.error());
    rule.role = static_cast<Role>(role - kRoles);
    rule.hint = hint;
    rules_.push_back(std::move(rule));
  }
}

const Rule* Rules::find_code(std::string_view code) const {
  std::string key = lower_case(code);
  if (key.starts_with("hip")) key.replace(0, 3, "cuda");
  if (const auto found = by_key_.find(key); found != by_key_.end()) return &rules_[found->second];
  const auto family =
      std::ranges::find_if(rules_, [&](const Rule& rule) { return is_in_family(rule.code, key); });
  return family == rules_.end() || key.empty() ? nullptr : &*family;
}

Match Rules::match_codes(std::string_view line, size_t cue) const {
  Match best;
  re2::StringPiece rest(line.data(), line.size());
  for (std::string code;
       RE2::FindAndConsume(&rest, patterns_->each[patterns_->owners.size() + cue], &code);) {
    code.insert(0, kCues[cue].prefix);
    const Rule* rule = find_code(code);
    if (rule == nullptr || (best.rule != nullptr && rule->role <= best.rule->role)) continue;
    best = {rule, equals_ignoring_case(rule->name, code) ? rule->code : code};
  }
  return best;
}

// A text says more than a code of the same weight, which is often a catch-all.
Match Rules::match(std::string_view line) const {
  const re2::StringPiece text(line.data(), line.size());
  std::vector<int> hits;
  patterns_->set.Match(text, &hits);
  std::ranges::sort(hits);
  Match by_text;
  Match by_code;
  for (const size_t hit : hits) {
    if (hit >= patterns_->owners.size()) {
      Match found = match_codes(line, hit - patterns_->owners.size());
      if (found.rule != nullptr &&
          (by_code.rule == nullptr || found.rule->role > by_code.rule->role))
        by_code = std::move(found);
      continue;
    }
    const Rule* rule = patterns_->owners[hit];
    if (rule->role == Role::harmless) return {rule};
    if (by_text.rule != nullptr && rule->role <= by_text.rule->role) continue;
    by_text = {rule, rule->code};
    if (rule->code.empty() && patterns_->each[hit].NumberOfCapturingGroups() > 0)
      RE2::PartialMatch(text, patterns_->each[hit], &by_text.code);
  }
  if (by_text.rule == nullptr) return by_code;
  if (by_code.rule == nullptr) return by_text;
  // "context pointer null" makes a follow-on of what its code calls a mistake.
  const bool is_overruled =
      by_code.rule->role > by_text.rule->role &&
      !(by_text.rule->role == Role::symptom && by_code.rule->role == Role::likely);
  if (is_overruled) return by_code;
  if (by_text.code.empty()) by_text.code = by_code.code;
  return by_text;
}

std::vector<Match> Rules::explain(std::string_view code) const {
  std::string key = lower_case(trim(code));
  for (const std::string_view space : {"cuda", "hccl", "nccl", "xid", "hip"}) {
    const size_t digits = key.find_first_not_of(" :-_", space.size());
    if (key.starts_with(space) && digits != std::string::npos && parse_integer(key.substr(digits)))
      key = fmt::format("{}:{}", space, key.substr(digits));
  }
  std::vector<Match> found;
  if (const Rule* rule = find_code(key))
    found.push_back({rule, equals_ignoring_case(rule->name, key) ? rule->code : std::string(code)});
  // A small number means something else to each library.
  for (const char* space : {"cuda:", "hccl:", "nccl:", "xid:"}) {
    if (const auto it = by_key_.find(space + key); it != by_key_.end())
      found.push_back({&rules_[it->second], space + key});
  }
  if (Match text = found.empty() ? match(code) : Match();
      text.rule != nullptr && text.rule->role != Role::harmless)
    found.push_back(std::move(text));
  return found;
}

std::string Rules::advice_for(const Rule& rule) const {
  std::string advice = (rule.advice.empty() ? advice_.at(rule.category) : rule.advice) + '.';
  return rule.hint.empty() ? advice : fmt::format("{} {}.", advice, rule.hint);
}

}  // namespace sonde::logs
