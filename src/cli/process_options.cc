#include "cli/process_options.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "stacks/read/live/process_table.h"

namespace sonde::cli {
namespace {

int to_pid(std::string_view word) {
  const std::optional<int64_t> pid = parse_integer(word);
  if (!pid || *pid < 1 || *pid > INT32_MAX)
    throw UsageError(std::string(word) + " is no process id");
  return static_cast<int>(*pid);
}

}  // namespace

void ProcessOptions::add_to(Command& command) {
  command.options.push_back(
      {"--match", &match_, "NAME", "Processes whose program or script has this name"});
  command.options.push_back({"--children", &parents_, "PID", "All processes below this one"});
}

std::vector<int> ProcessOptions::choose(const std::vector<std::string>& pids) const {
  std::vector<int> chosen = match_.empty() ? std::vector<int>() : stacks::processes_named(match_);
  if (!match_.empty() && chosen.empty()) fail("no process of yours matches '{}'", match_);
  for (const std::string& parent : parents_) {
    const std::vector<int> below = stacks::descendants_of(to_pid(parent));
    if (below.empty()) fail("process {} does not exist or has no children", parent);
    chosen.insert(chosen.end(), below.begin(), below.end());
  }
  for (const std::string& list : pids) {
    for (const std::string_view word : split(list, ',')) chosen.push_back(to_pid(word));
  }
  std::ranges::sort(chosen);
  chosen.erase(std::ranges::unique(chosen).begin(), chosen.end());
  return chosen;
}

}  // namespace sonde::cli
