// What this machine permits and has.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sonde::launch {

// How many processes the OOM killer has ended in this one's cgroup; absent if it does not say.
std::optional<int64_t> count_oom_kills();

struct Check {
  enum Status : uint8_t { ok, absent, problem };

  std::string name;
  Status status = ok;
  std::string detail;
  std::string remedy;
};

std::vector<Check> check_machine();

}  // namespace sonde::launch
