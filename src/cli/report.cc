#include <unistd.h>

#include "cli/command.h"
#include "verdict/verdict.h"

namespace sonde::cli {
namespace {

class Report : public Command {
 public:
  Report() {
    name = "report";
    summary = "Give one verdict on a job, from all its records, dumps and logs";
    operands_help = "[DIR]  a run folder, or any folder of logs and dumps (default: sonde.data)";
    options = {
        {"--json", &json_, "", "Print one JSON object"},
        {"--check", &check_, "", "Exit with 3 unless the outcome is ok"},
        {"--bundle", &bundle_, "", "Also write <DIR's name>.report.tar.gz, for a bug report"},
        {"--rules", &rules_, "FILE", "More rules for the logs"}};
    search_.add_to(*this);
  }

  int run() override {
    if (operands.size() > 1) throw UsageError("name one folder");
    const std::string folder = operands.empty() ? "sonde.data" : operands[0];
    if (is_regular_file(folder))
      fail("{}: name a folder; sonde logs reads one log, and sonde analyze one dump", folder);
    if (!is_directory(folder)) fail("{}: no such folder", folder);
    Warnings warnings;
    const verdict::Evidence evidence = verdict::gather(folder, search_.paths(), rules_, warnings);
    const verdict::Verdict result = judge(evidence, folder);
    print_result(json_ ? verdict_json(result, warnings.list())
                       : verdict_text(result, Style::for_stream(STDOUT_FILENO)));
    if (!json_) print_warnings(warnings.list());
    if (bundle_) {
      const std::string path = fmt::format("{}.report.tar.gz", base_name(real_path(folder)));
      write_atomically(path, make_bundle(evidence, result, warnings.list()));
      print_note("wrote " + path);
    }
    return check_ && result.outcome != "ok" ? kFound : kDone;
  }

 private:
  bool json_ = false;
  bool check_ = false;
  bool bundle_ = false;
  std::vector<std::string> rules_;
  SearchOptions search_;
};

}  // namespace

Command& report_command() { return the<Report>(); }

}  // namespace sonde::cli
