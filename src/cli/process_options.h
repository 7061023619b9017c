// How commands choose running processes.
#pragma once

#include "cli/command.h"

namespace sonde::cli {

class ProcessOptions {
 public:
  void add_to(Command& command);
  bool are_given() const { return !match_.empty() || !parents_.empty(); }

  // With those that `pids` name; sorted. Throws Error if an option matches none.
  std::vector<int> choose(const std::vector<std::string>& pids) const;

 private:
  std::string match_;
  std::vector<std::string> parents_;
};

}  // namespace sonde::cli
