#include <cstdlib>

#include "base/program.h"
#include "base/text.h"
#include "cli/command.h"

namespace sonde::cli {
namespace {

class Gdb : public Command {
 public:
  Gdb() {
    name = "gdb";
    summary = "Debug a host program and its device's cores in one GDB";
    operands_help = "[--args] PROGRAM [ARGUMENT...] | --pid PID, and any of GDB's options";
    passes_options_on = true;
    options = {{"--remote", &remote_, "SOCKET", "Debug the cores of a GDB stub; also HOST:PORT"},
               {"--cores-per-cluster", &cores_per_cluster_, "N", "With --remote (default: 8)"},
               {"--gdb", &debugger_, "PROGRAM", "The GDB to start (default: gdb-multiarch)"}};
  }

  int run() override {
    if (cores_per_cluster_ && (remote_.empty() || *cores_per_cluster_ < 1))
      throw UsageError("--cores-per-cluster takes a positive number, and needs --remote");
    // GDB runs these after it has loaded the program or attached, and before the user's own.
    std::vector<std::string> command = {
        find_debugger(),
        "-q",
        "-ix",
        own_file("share/sonde/gdb/start.py"),
        "-iex",
        "set prompt (sonde-gdb) ",
        "-ex",
        remote_.empty()
            ? "sonde-hook"
            : fmt::format("sonde remote {} {}", cores_per_cluster_.value_or(8), remote_)};
    command.insert(command.end(), operands.begin(), operands.end());
    setenv("SONDE_PROGRAM", own_file("bin/sonde").c_str(), 1);
    become_program(command);
    fail_errno(command[0], "start");
  }

 private:
  std::string find_debugger() const {
    std::string path = find_program(debugger_.empty() ? "gdb-multiarch" : debugger_);
    // Outside Debian, plain GDB often knows every machine.
    if (path.empty() && debugger_.empty()) path = find_program("gdb");
    if (path.empty()) fail("{} is not installed", debugger_.empty() ? "gdb-multiarch" : debugger_);
    return path;
  }

  std::string remote_;
  std::optional<int64_t> cores_per_cluster_;
  std::string debugger_;
};

}  // namespace

Command& gdb_command() { return the<Gdb>(); }

}  // namespace sonde::cli
