#include "logs/rules/rules.h"

#include <re2/set.h>

#include <algorithm>

#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"
#include "logs/rules/pack.h"

#define SONDE_PACK(name, path) SONDE_EMBED(name##_pack, path);
#include SONDE_PACKS
#undef SONDE_PACK

namespace sonde::logs {
namespace {

constexpr size_t kLargestPack = size_t{16} << 20;

// How codes are spelled. Process ids and sizes have six digits too, so a number needs its cue.
struct Cue {
  const char* prefix;
  const char* pattern;
};
constexpr Cue kCues[] = {
    {"",
     R"((?i:(?:err(?:or)?[ _]?(?:code|no)(?: is)?|result|\bret(?:urn|_?code)?|failed|status|\berror|\bcode)[ :=\[]+)([1-5](?:00|07|48|61)\d{3})\b)"},
    {"", R"(\b(E[1-9A-Z]\d{4})\b)"},
    {"",
     R"(\b(ACL(?:NN_ERR|_ERROR)_\w+|(?:cuda|hip)Error[A-Z]\w+|nccl\w+(?:Error|Usage|Argument)|HCCL_E_\w+))"},
    {"", R"((?:retCode|InnerCode) ?= ?(0x[0-9a-f]+))"},
    {"hccl:", R"((?:hcclRet -> |HCCL\(.*\bret\[|[Hh]ccl.*error code is )([1-9]\d?)\b)"},
    {"hccl:", R"(errNo\[0x0{8,9}50{5,6}([1-9])\])"},
    {"cuda:",
     R"((?i:(?:cuda|hip) (?:runtime )?(?:error|failure)(?: code)?[ :=(]+)([1-9]\d{0,2})\b)"},
    {"xid:", R"(\bXid \([^)]*\): (\d+))"}};

bool is_in_family(std::string_view family, std::string_view code) {
  if (family.ends_with(":x")) return code.starts_with(family.substr(0, family.size() - 1));
  return !family.starts_with("0x") && std::ranges::equal(family, code, [](char f, char c) {
    return f == 'x' || std::tolower(f) == c;
  });
}

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

void check_pattern(const Rule& rule) {
  const RE2 pattern(rule.pattern, byte_options());
  if (!pattern.ok()) fail("{}: this rule's pattern: {}", rule.place, pattern.error());
  for (const std::string& example : rule.examples) {
    if (!RE2::PartialMatch(example, pattern))
      fail("{}: this rule's pattern does not match its example", rule.place);
  }
}

// A text says more than a code of the same weight, which is often a catch-all.
Match combined(Match by_text, Match by_code) {
  if (by_code.rule == nullptr) return by_text;
  by_code.is_final |= by_text.is_final;
  by_code.is_heading |= by_text.is_heading;
  if (by_text.rule == nullptr) return by_code;
  // "context pointer null" makes a follow-on of what its code calls a mistake.
  const bool is_overruled =
      by_code.rule->role > std::max(by_text.rule->role, Role::error) &&
      !(by_text.rule->role == Role::symptom && by_code.rule->role == Role::likely);
  if (is_overruled || by_text.rule->role < Role::noise) return by_code;
  if (by_text.code.empty()) by_text.code = by_code.code;
  return by_text;
}

}  // namespace

// Patterns that are tried in one pass. Each is compiled alone only once its groups are needed.
class Rules::Patterns {
 public:
  void add(const std::string& pattern, size_t number) {
    if (std::string error; set_.Add(pattern, &error) < 0) fail("{}: {}", pattern, error);
    numbers_.push_back(number);
  }

  void compile() {
    if (!set_.Compile()) fail("the rules' patterns are too large");
  }

  bool match_any(std::string_view text) const { return set_.Match(piece(text), nullptr); }

  void match(std::string_view text, std::vector<size_t>& numbers) const {
    std::vector<int> hits;
    if (!numbers_.empty()) set_.Match(piece(text), &hits);
    for (const int hit : hits) numbers.push_back(numbers_[hit]);
  }

  const RE2& alone(size_t number, const std::string& pattern) const {
    const std::scoped_lock lock(mutex_);
    return alone_.try_emplace(number, pattern, byte_options()).first->second;
  }

 private:
  RE2::Set set_{byte_options(), RE2::UNANCHORED};
  std::vector<size_t> numbers_;
  mutable std::mutex mutex_;
  mutable std::map<size_t, RE2> alone_;
};

Rules::Rules() { complete(); }

Rules::Rules(const std::vector<std::string>& files, Warnings& warnings) {
  for (const std::string& path : files) add(path, read_file(path, kLargestPack), true);
  for (const std::string& folder : site_folders()) {
    if (!is_directory(folder)) continue;
    for (const std::string& name : list_files(folder, warnings, ".")) {
      const std::string path = join_path(folder, name);
      if (name.starts_with('.') || !(name.ends_with(".toml") || name.ends_with(".rules"))) continue;
      try {
        add(path, read_file(path, kLargestPack), true);
      } catch (const Error& error) {
        warnings.add(fmt::format("{}; this file's rules are not used", error.what()));
      }
    }
  }
  complete();
}

Rules::~Rules() = default;

void Rules::add(const std::string& path, std::string_view text, bool is_users) {
  Pack pack = parse_pack(path, text, is_users ? Level::debug : Level::error);
  for (Rule& rule : pack.rules) rule.is_users = is_users;
  if (is_users) std::ranges::for_each(pack.rules, check_pattern);
  std::ranges::move(pack.rules, std::back_inserter(rules_));
  advice_.merge(pack.advice);
}

void Rules::complete() {
  first_built_in_ = rules_.size();
#define SONDE_PACK(name, path) add(#name ".toml", name##_pack(), false);
#include SONDE_PACKS
#undef SONDE_PACK
  users_ = std::make_unique<Patterns>();
  built_in_ = std::make_unique<Patterns>();
  for (size_t i = 0; i < rules_.size(); ++i) {
    by_key_.emplace(lower_case(rules_[i].code), i);
    by_key_.emplace(lower_case(rules_[i].name), i);
    if (!rules_[i].pattern.empty())
      (i < first_built_in_ ? users_ : built_in_)->add(rules_[i].pattern, i);
  }
  by_key_.erase("");
  for (size_t i = 0; i < std::size(kCues); ++i) built_in_->add(kCues[i].pattern, rules_.size() + i);
  users_->compile();
  built_in_->compile();
}

const Rule* Rules::find_code(std::string_view code) const {
  std::string key = lower_case(code);
  if (key.starts_with("hip")) key.replace(0, 3, "cuda");
  if (const auto found = by_key_.find(key); found != by_key_.end()) return &rules_[found->second];
  const auto family =
      std::ranges::find_if(rules_, [&](const Rule& rule) { return is_in_family(rule.code, key); });
  return family == rules_.end() || key.empty() ? nullptr : &*family;
}

Match Rules::match_codes(std::string_view message, size_t cue, Level level) const {
  Match best;
  re2::StringPiece rest = piece(message);
  const RE2& pattern = built_in_->alone(rules_.size() + cue, kCues[cue].pattern);
  for (std::string code; RE2::FindAndConsume(&rest, pattern, &code);) {
    code.insert(0, kCues[cue].prefix);
    const Rule* rule = find_code(code);
    if (rule == nullptr || rule->level > level ||
        (best.rule != nullptr && rule->role <= best.rule->role))
      continue;
    best = {rule, equals_ignoring_case(rule->name, code) ? rule->code : code, rule->is_final};
  }
  return best;
}

bool Rules::users_match(std::string_view line) const { return users_->match_any(line); }

Match Rules::match(std::string_view message, std::string_view line, Level level) const {
  std::vector<size_t> hits;
  users_->match(message, hits);
  if (!line.empty()) users_->match(line, hits);
  built_in_->match(message, hits);
  std::ranges::sort(hits);
  Match by_text;
  Match by_code;
  for (const size_t hit : hits) {
    if (hit >= rules_.size()) {
      Match found = match_codes(message, hit - rules_.size(), level);
      if (found.rule != nullptr &&
          (by_code.rule == nullptr || found.rule->role > by_code.rule->role))
        by_code = std::move(found);
      continue;
    }
    const Rule& rule = rules_[hit];
    if (rule.level > level) continue;
    // What a user's rule has matched is not harmless.
    const bool is_users = by_text.rule != nullptr && by_text.rule->is_users;
    if (rule.role == Role::harmless && (rule.is_users || !is_users))
      return {.rule = &rule, .is_heading = rule.is_heading};
    // The words for success are no end of a process.
    by_text.is_final |= rule.is_final && rule.role > Role::noise;
    by_text.is_heading |= rule.is_heading && rule.role > Role::noise;
    const bool is_firmer_success = by_text.rule != nullptr && rule.role == Role::success &&
                                   by_text.rule->role == Role::success && rule.is_final;
    if (by_text.rule == nullptr || rule.role > by_text.rule->role || is_firmer_success)
      by_text.rule = &rule;
  }
  if (const Rule* rule = by_text.rule; rule != nullptr && rule->role > Role::noise) {
    by_text.code = rule->code;
    const RE2& pattern = built_in_->alone(rule - rules_.data(), rule->pattern);
    if (rule->code.empty() && pattern.NumberOfCapturingGroups() > 0 &&
        !RE2::PartialMatch(piece(message), pattern, &by_text.code))
      RE2::PartialMatch(piece(line), pattern, &by_text.code);
  }
  return combined(std::move(by_text), std::move(by_code));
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
      text.rule != nullptr && text.rule->role > Role::noise)
    found.push_back(std::move(text));
  return found;
}

std::string Rules::advice_for(const Rule& rule) const {
  const std::string advice = (rule.advice.empty() ? advice_.at(rule.category) : rule.advice) + '.';
  return rule.hint.empty() ? advice : fmt::format("{} {}.", advice, rule.hint);
}

std::vector<std::string> site_folders() {
  std::vector<std::string> folders = {config_file("rules")};
  const std::string shared = environment("XDG_CONFIG_DIRS");
  for (const std::string_view folder : split(shared, ':')) {
    if (!folder.empty()) folders.push_back(join_path(folder, "sonde/rules"));
  }
  folders.emplace_back("/etc/sonde/rules");
  return folders;
}

}  // namespace sonde::logs
