#include "base/terminal.h"
#include "base/text.h"
#include "cli/report_options.h"
#include "stacks/write/json_report.h"
#include "stacks/write/vendor_core.h"

namespace sonde::cli {
namespace {

class Analyze : public Command {
 public:
  Analyze() {
    name = "analyze";
    summary = "Resolve run folders and dumps to source lines";
    operands_help =
        "PATH...  run folders; core, stackcore, coretrace and flight-recorder dumps; or folders of "
        "them";
    report_.add_to(*this);
    options.insert(
        options.end(),
        {{"-r", &batch_.mode, "MODE", "Write files as asys does: stackcore, coretrace or coredump"},
         {"--file", &batch_.file, "FILE", "With -r: one dump"},
         {"--path", &batch_.folder, "DIR", "With -r: a tree of dumps"},
         {"-o,--output", &batch_.output, "DIR", "With -r: where asys_output_<timestamp> is made"},
         {"--full_paths,--full-paths", &batch_.full_paths, "", "With -r: keep source directories"},
         {"--exe_file,--exe-file", &core_.executable, "FILE",
          "The program of a core dump, if it has moved"},
         {"--core_file,--core-file", &core_.core, "FILE", "With -r=coredump: the core dump"},
         {"--symbol", &symbol_, "0|1", "With -r=coredump: functions and lines instead of modules"},
         {"--reg", &registers_, "0|1|2",
          "With -r=coredump: registers for each thread (1) or frame (2)"}});
  }

  int run() override {
    if (batch_.mode.starts_with('=')) batch_.mode.erase(0, 1);
    if (batch_.mode == "coredump") return convert_core();
    if (!core_.core.empty() || symbol_ || registers_)
      throw UsageError("--core_file, --symbol and --reg need -r=coredump");
    if (!batch_.mode.empty()) return run_as_vendor();
    if (!(batch_.file + batch_.folder + batch_.output).empty())
      throw UsageError("--file, --path and --output need -r");
    if (operands.empty()) throw UsageError("name a run folder or a dump");
    verdict::RunOptions reading = report_.run_options();
    reading.executable = core_.executable;
    return report_.report(verdict::Run(operands, reading, warnings_), warnings_);
  }

 private:
  int run_as_vendor() {
    if (batch_.mode != "stackcore" && batch_.mode != "coretrace")
      throw UsageError("-r takes stackcore, coretrace or coredump");
    if (!operands.empty() || batch_.file.empty() == batch_.folder.empty())
      throw UsageError("-r needs either --file or --path");
    stacks::Resolver resolver(report_.search.paths(), warnings_);
    return finish(stacks::rewrite_dumps(batch_, resolver, warnings_));
  }

  int convert_core() {
    if (core_.executable.empty() || core_.core.empty() || !operands.empty()) {
      throw UsageError("-r=coredump needs --exe_file and --core_file");
    }
    core_.output = batch_.output;
    core_.symbols = symbol_ == 1;
    core_.registers = registers_.value_or(0);
    if ((symbol_.value_or(0) != 0 && !core_.symbols) || core_.registers < 0 ||
        core_.registers > 2) {
      throw UsageError("--symbol takes 0 or 1, and --reg 0, 1 or 2");
    }
    stacks::Resolver resolver(report_.search.paths(), warnings_);
    return finish(write_stackcore(core_, resolver, warnings_));
  }

  int finish(const stacks::VendorResult& result) {
    print_warnings(warnings_.list());
    for (const std::string& error : result.errors) {
      print_note(error);
      warnings_.add(error);
    }
    if (report_.json) {
      print_result(stacks::json_output(result.folder, warnings_.list()));
    } else if (result.written > 0) {
      print_result(printable(result.folder) + '\n');
    }
    return result.errors.empty() ? kDone : kFailed;
  }

  ReportOptions report_;
  stacks::VendorBatch batch_;
  stacks::VendorCore core_;
  std::optional<int64_t> symbol_;
  std::optional<int64_t> registers_;
  Warnings warnings_;
};

}  // namespace

Command& analyze_command() { return the<Analyze>(); }

}  // namespace sonde::cli
