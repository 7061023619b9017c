// What sonde knows of error messages and codes. It is data: see rules/ and docs/logs.md.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace sonde::logs {

// From the least to the most likely to be the cause.
enum class Role : uint8_t {
  harmless,
  noise,
  unknown,
  symptom,
  wrapper,
  stop,
  likely,
  kill,
  exception,
  cause,
  root
};

struct Rule {
  std::string code;  // "507015", "EZ1001", "cuda:700"; an x stands for any digit of a family.
  std::string name;
  std::string category;
  Role role = Role::unknown;
  std::string meaning;
  std::string advice;
  std::string pattern;
  std::string hint;  // Follows the advice; it is the same for all rules of a file.

  // A device that has faulted is of no more use to its process, whatever that catches.
  bool is_fatal() const { return category == "device-fault" || category == "hardware"; }
};

struct Match {
  const Rule* rule = nullptr;
  std::string code;
};

class Rules {
 public:
  // The users' files come before the built-in ones. Throws Error.
  explicit Rules(const std::vector<std::string>& files = {});
  ~Rules();

  // The most telling rule for a line; null if none knows it.
  Match match(std::string_view line) const;

  // By number or name, in any letter case; or else its family.
  std::vector<Match> explain(std::string_view code) const;

  std::string advice_for(const Rule& rule) const;

 private:
  struct Patterns;

  void parse(const std::string& path, std::string_view text);
  const Rule* find_code(std::string_view code) const;
  Match match_codes(std::string_view line, size_t cue) const;

  std::vector<Rule> rules_;
  std::map<std::string, std::string> advice_;
  std::map<std::string, size_t> by_key_;
  std::unique_ptr<Patterns> patterns_;
};

}  // namespace sonde::logs
