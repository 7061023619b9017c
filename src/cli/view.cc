#include <unistd.h>

#include "base/error.h"
#include "base/terminal.h"
#include "cli/command.h"
#include "launch/link/folder_link.h"
#include "launch/run_folder.h"
#include "serve/server.h"

namespace sonde::cli {
namespace {

class View : public Command {
 public:
  View() {
    name = "view";
    summary = "Show a job in a browser: its verdict, ranks, stacks, logs and timeline";
    operands_help =
        "[PATH... | [USER@]HOST:PATH] [-- COMMAND...]  what to open, and what the page may record";
    takes_program = true;
    options = {{"--port", &port_, "PORT", "The port on 127.0.0.1 (default: any that is free)"},
               {"--no-open", &no_open_, "", "Only print the URL"},
               {"--from", &from_, "SECONDS", "Load the trace only from this time after its start"},
               {"--to", &to_, "SECONDS", "Load it only up to this time"},
               {"--source", &sources_, "DIR", "Source code below this folder may be shown too"},
               {"--remote-sonde", &remote_.program, "PATH", "The program on the other machine"},
               {"--ssh-config", &remote_.ssh_config, "FILE", "ssh's configuration"},
               {"--until-eof", &until_eof_, "", "End when stdin does"}};
    search_.add_to(*this);
  }

  int run() override {
    if (port_.value_or(0) < 0 || port_ > 65535) throw UsageError("--port takes 0 to 65535");
    if (from_ != 0) check_seconds("--from", from_);
    check_seconds("--to", to_);
    if (to_ && to_ <= from_) throw UsageError("--to must be after --from");
    if (operands.empty() && (program.empty() || is_directory("sonde.data")))
      operands.emplace_back("sonde.data");
    serve::ViewOptions view{operands,
                            program,
                            {search_.paths(), sources_, ask_for_samples},
                            {},
                            static_cast<int>(port_.value_or(0)),
                            !no_open_,
                            until_eof_};
    if (!operands.empty() && !host_of(operands[0]).empty()) return view_remotely(view);
    for (const std::string& path : operands) {
      if (access(path.c_str(), R_OK) != 0) fail_errno(path, "open");
    }
    if (from_) view.period.from = static_cast<int64_t>(*from_ * 1e9);
    if (to_) view.period.to = static_cast<int64_t>(*to_ * 1e9);
    view.reading.source_folders.emplace_back(".");
    serve::serve(view);
    return kDone;
  }

 private:
  // The nodes write their samples seldom, unless they are asked.
  static void ask_for_samples(const std::string& folder) try {
    if (launch::is_run_folder(folder) && access(folder.c_str(), W_OK) == 0)
      launch::FolderLink(folder).post({launch::new_ticket(), launch::Request::refresh});
  } catch (const Error& error) {
    print_warning(error.what());
  }

  // By scp's rule, unless there is such a file.
  static std::string host_of(const std::string& path) {
    const size_t colon = path.find(':');
    return colon == std::string::npos || path.find('/') < colon || access(path.c_str(), F_OK) == 0
               ? ""
               : path.substr(0, colon);
  }

  int view_remotely(const serve::ViewOptions& view) {
    remote_.host = host_of(operands[0]);
    std::vector<std::string>& words = remote_.arguments;
    for (const std::string& operand : operands) {
      if (host_of(operand) != remote_.host) throw UsageError("all paths must be on one machine");
      const std::string path = operand.substr(remote_.host.size() + 1);
      if (!path.empty()) words.push_back(path.starts_with('-') ? "./" + path : path);
    }
    if (from_) words.push_back(fmt::format("--from={}", *from_));
    if (to_) words.push_back(fmt::format("--to={}", *to_));
    for (const std::string& folder : sources_) words.insert(words.end(), {"--source", folder});
    words.emplace_back("--");
    words.insert(words.end(), program.begin(), program.end());
    serve_remotely(remote_, view);
    return kDone;
  }

  std::optional<int64_t> port_;
  bool no_open_ = false;
  bool until_eof_ = false;
  std::optional<double> from_;
  std::optional<double> to_;
  std::vector<std::string> sources_;
  serve::Remote remote_;
  SearchOptions search_;
};

}  // namespace

Command& view_command() { return the<View>(); }

}  // namespace sonde::cli
