// What `sonde analyze` and `sonde stacks` share: their flags for output, and the report.
#pragma once

#include "cli/command.h"
#include "verdict/run.h"

namespace sonde::cli {

class ReportOptions {
 public:
  void add_to(Command& command);

  verdict::RunOptions run_options() const;

  // Prints the run's stacks and suspects, and returns the exit status.
  int report(const verdict::Run& run, Warnings& warnings) const;

  bool json = false;
  bool no_values = false;
  SearchOptions search;

 private:
  bool dot_ = false;
  bool everything_ = false;
  bool interpreter_frames_ = false;
};

}  // namespace sonde::cli
