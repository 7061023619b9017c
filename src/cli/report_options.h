#pragma once

#include "cli/command.h"
#include "stacks/read/inputs.h"

namespace sonde::cli {

// The flags and the last steps of every command that reports on stacks.
class ReportOptions {
 public:
  void add_to(Command& command);

  // Resolves, analyses and prints. Returns the exit status.
  int report(stacks::Inputs inputs, stacks::Resolver& resolver, Warnings& warnings);

  SearchOptions search;
  stacks::AnalysisOptions analysis;
  bool json = false;

 private:
  bool dot_ = false;
  bool everything_ = false;
};

}  // namespace sonde::cli
