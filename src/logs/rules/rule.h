// What sonde knows of one message or code. Rules are data: see packs/ and docs/logs.md.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sonde::logs {

enum class Level : uint8_t { debug, info, event, warning, error };

// Of two rules that match one line, that with the later role counts; but `harmless` overrules all.
enum class Role : uint8_t {
  harmless,
  progress,
  start,
  success,
  noise,
  error,
  pointer,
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
  std::string category = "unknown";
  Role role = Role::error;
  std::string meaning;
  std::string advice;
  std::string pattern;
  std::string hint;  // Follows the advice; it is the same for all rules of a file.
  std::vector<std::string> examples;
  std::string place;  // "cuda.toml:12"

  bool is_users = false;
  Level level = Level::error;  // The lowest of the lines that it applies to.
  bool is_final = false;       // The line is printed only as a process or a run ends.
  bool is_heading = false;     // The message itself is on the lines that follow.
  bool is_in_backtrace = false;
  bool is_summary = false;  // It tells how the job ended, wherever in the file it stands.

  // A device that has faulted is of no more use to its process, whatever that catches.
  bool is_device_failure() const { return category == "device-fault" || category == "hardware"; }
  // False for what stands in for a line that no rule knows.
  bool is_known() const { return !place.empty(); }
};

}  // namespace sonde::logs
