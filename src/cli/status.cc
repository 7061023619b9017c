#include "verdict/status.h"

#include <unistd.h>

#include <thread>

#include "base/system.h"
#include "cli/command.h"
#include "launch/link/folder_link.h"
#include "launch/link/survey.h"

namespace sonde::cli {
namespace {

class ShowStatus : public Command {
 public:
  ShowStatus() {
    name = "status";
    summary = "Show what a running job's ranks are doing, with like ones on one row";
    operands_help = "[DIR...]  run folders (default: sonde.data)";
    options = {{"--json", &json_, "", "Print one JSON object"},
               {"--watch", &watch_, "", "Show it again and again, until the job ends"},
               {"--interval", &interval_s_, "SECONDS", "For --watch (default: 2)"}};
  }

  int run() override {
    check_seconds("--interval", interval_s_);
    if (operands.empty()) operands.emplace_back(record::kDefaultFolder);
    while (show() == verdict::State::running && watch_)
      std::this_thread::sleep_for(std::chrono::duration<double>(interval_s_.value_or(2)));
    return kDone;
  }

 private:
  // The `sonde run`s of a node write their samples seldom, unless they are asked.
  static void refresh(const std::string& folder) {
    launch::FolderLink link(folder);
    if (access(folder.c_str(), W_OK) == 0)
      ask_nodes(link, {launch::new_ticket(), launch::Request::refresh});
  }

  verdict::State show() const {
    constexpr std::string_view kClearScreen = "\x1b[H\x1b[J";
    for (const std::string& folder : operands) refresh(folder);
    Warnings warnings;
    const verdict::Run run(operands, {.reads_logs = false}, warnings);
    if (run.stacks().supervisors.empty())
      fail("{}", run.errors().empty() ? operands[0] + ": this is no folder of sonde run"
                                      : run.errors()[0]);
    for (const std::string& error : run.errors()) warnings.add(error);
    const verdict::Status status = status_of(run, wall_clock_ns());
    if (watch_ && !json_ && isatty(STDOUT_FILENO) != 0) print_result(kClearScreen);
    print_result(json_ ? status_json(status, warnings)
                       : status_text(status, Style::for_stream(STDOUT_FILENO)));
    if (!json_) print_warnings(warnings.list());
    return status.state;
  }

  bool json_ = false;
  bool watch_ = false;
  std::optional<double> interval_s_;
};

}  // namespace

Command& status_command() { return the<ShowStatus>(); }

}  // namespace sonde::cli
