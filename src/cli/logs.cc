#include <unistd.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "logs/read/fields.h"
#include "logs/read/scanner.h"
#include "logs/read/sources.h"
#include "logs/write/report.h"

namespace sonde::cli {
namespace {

class Logs : public Command {
 public:
  Logs() {
    name = "logs";
    summary = "Find the first real fault in logs";
    operands_help =
        "[PATH...]  files, archives, folders, or - for stdin (default: Ascend's log tree)";
    options = {
        {"--json", &json_, "", "Print one JSON object"},
        {"--check", &check_, "", "Exit with 3 if there is a cause, and 1 if a file is unreadable"},
        {"--all", &everything_, "", "Show every follow-on error"},
        {"--rules", &rules_, "FILE", "More rules, which come before the built-in ones"},
        {"--baseline", &baseline_, "PATH", "A good run's logs; what they also say is no cause"},
        {"--pid", &pids_, "PID[,PID...]", "Only these processes"},
        {"--level", &level_, "LEVEL", "Only records of this level and above"},
        {"--module", &modules_, "NAME[,NAME...]", "Only records of these modules"},
        {"--since", &since_, "TIME", "Only from this time, as 2026-03-11-15:12"},
        {"--until", &until_, "TIME", "Only up to this time"}};
    search_.add_to(*this);
  }

  int run() override {
    Warnings warnings;
    const logs::Rules rules(rules_, warnings);
    const logs::Baseline baseline = logs::read_baseline(baseline_, rules, warnings);
    logs::Scanner scanner(rules, filter(), warnings);
    if (operands.empty()) operands.push_back(default_source());
    for (const std::string& path : operands) scanner.read_path(path);
    logs::Diagnosis diagnosis = diagnose(scanner.finish(baseline), rules);
    for (const std::string& error : scanner.errors()) warnings.add(error);
    if (diagnosis.scan.files.empty()) {
      for (const std::string& warning : warnings.list()) print_note(warning);
      if (scanner.errors().empty()) fail("{}: no logs are there", operands[0]);
      return kFailed;
    }
    find_kernel_source(diagnosis, search_.paths(), warnings);
    print_result(json_ ? dump(diagnosis_json(diagnosis, warnings.list())) + '\n'
                       : diagnosis_text(diagnosis, Style::for_stream(STDOUT_FILENO), everything_));
    if (!json_) print_warnings(warnings.list());
    if (check_ && diagnosis.cause) return kFound;
    return scanner.has_unread() || (check_ && !scanner.errors().empty()) ? kFailed : kDone;
  }

 private:
  static std::string default_source() {
    std::string root = logs::root_of(job::kLogTrees[0]);
    if (is_directory(root)) return root;
    if (isatty(STDIN_FILENO) != 0 || real_path("/proc/self/fd/0") == "/dev/null")
      fail("{}: Ascend's log tree is not there; name the logs", root);
    return "-";
  }

  static std::optional<int64_t> time(const std::string& text) {
    if (!text.empty() && !logs::parse_time(text))
      throw UsageError(text + " is no time such as 2026-03-11-15:12:30");
    return logs::parse_time(text);
  }

  logs::Filter filter() const {
    logs::Filter chosen{.since_ns = time(since_), .until_ns = time(until_)};
    for (const std::string_view pid : split(pids_, ',')) {
      if (!parse_integer(pid)) throw UsageError("--pid takes process ids");
      chosen.pids.insert(*parse_integer(pid));
    }
    for (const std::string_view module : split(modules_, ',')) chosen.modules.emplace_back(module);
    if (level_.empty()) return chosen;
    const auto* level = std::ranges::find_if(logs::kLevelNames, [&](std::string_view known) {
      return equals_ignoring_case(known, level_);
    });
    if (level == std::end(logs::kLevelNames))
      throw UsageError("--level takes debug, info, event, warning or error");
    chosen.level = static_cast<logs::Level>(level - logs::kLevelNames);
    return chosen;
  }

  bool json_ = false;
  bool check_ = false;
  bool everything_ = false;
  std::vector<std::string> rules_;
  std::vector<std::string> baseline_;
  std::string pids_;
  std::string level_;
  std::string modules_;
  std::string since_;
  std::string until_;
  SearchOptions search_;
};

}  // namespace

Command& logs_command() { return the<Logs>(); }

}  // namespace sonde::cli
