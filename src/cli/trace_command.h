// What the commands that read a timeline share.
#pragma once

#include "base/terminal.h"
#include "cli/command.h"
#include "trace/selection.h"
#include "trace/timeline.h"

namespace sonde::cli {

class TraceCommand : public Command {
 protected:
  TraceCommand(const std::string& word, const char* purpose, std::vector<Option> own) {
    name = "trace " + word;
    summary = purpose;
    operands_help = "[PATH...]  run folders, traces, or folders of them (default: sonde.data)";
    options = std::move(own);
    options.insert(
        options.end(),
        {{"--input-dir", &operands_too_, "PATH", "The same as an operand"},
         {"--target-pid", &selection.pid, "PID", "Only this process and the work that it launched"},
         {"--target-tid", &selection.tid, "TID",
          "Only this thread and the work that it launched"}});
  }

  std::vector<std::string> paths() const {
    std::vector<std::string> all = operands;
    all.insert(all.end(), operands_too_.begin(), operands_too_.end());
    if (!all.empty()) return all;
    return {is_directory("stc-prof.data") && !is_directory("sonde.data") ? "stc-prof.data"
                                                                         : "sonde.data"};
  }

  const trace::Store& load(trace::Timeline& timeline) const {
    const Progress progress("reading the trace, per cent", 100);
    const trace::Store& store =
        timeline.store([&](double share) { progress.show(static_cast<size_t>(100 * share)); });
    const auto is_chosen = [&](const trace::Track& track) {
      return selection.has(store, track.lanes[0].first);
    };
    if (!selection.is_all() && std::ranges::none_of(store.catalog().tracks, is_chosen))
      fail("the trace has no such process or thread");
    return store;
  }

  trace::Selection selection;

 private:
  std::vector<std::string> operands_too_;
};

}  // namespace sonde::cli
