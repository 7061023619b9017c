#include "base/terminal.h"
#include "base/text.h"
#include "cli/report_options.h"
#include "stacks/json_report.h"
#include "stacks/vendor_batch.h"

namespace sonde::cli {
namespace {

class Analyze : public Command {
 public:
  Analyze() {
    name = "analyze";
    summary = "Resolve run folders and dumps to source lines";
    operands_help = "PATH...  run folders, stackcore and coretrace files, or folders of them";
    report_.add_to(*this);
    options.insert(
        options.end(),
        {{"-r", &batch_.mode, "MODE", "Write files as asys does: stackcore or coretrace"},
         {"--file", &batch_.file, "FILE", "With -r: one dump"},
         {"--path", &batch_.folder, "DIR", "With -r: a tree of dumps"},
         {"--output", &batch_.output, "DIR", "With -r: where asys_output_<timestamp> is made"},
         {"--full_paths,--full-paths", &batch_.full_paths, "",
          "With -r: keep source directories"}});
  }

  int run() override {
    if (batch_.mode.starts_with('=')) batch_.mode.erase(0, 1);
    if (!batch_.mode.empty()) return run_as_vendor();
    if (!(batch_.file + batch_.folder + batch_.output).empty())
      throw UsageError("--file, --path and --output need -r");
    if (operands.empty()) throw UsageError("name a run folder or a dump");
    return report_.report(stacks::read_inputs(operands, warnings_), warnings_);
  }

 private:
  int run_as_vendor() {
    if (batch_.mode != "stackcore" && batch_.mode != "coretrace")
      throw UsageError("-r takes stackcore or coretrace");
    if (!operands.empty() || batch_.file.empty() == batch_.folder.empty())
      throw UsageError("-r needs either --file or --path");
    stacks::Resolver resolver(report_.search.paths(), warnings_);
    return finish(stacks::rewrite_dumps(batch_, resolver, warnings_));
  }

  int finish(const stacks::VendorResult& result) {
    for (const std::string& warning : warnings_.list()) print_warning(warning);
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
  Warnings warnings_;
};

}  // namespace

Command& analyze_command() { return the<Analyze>(); }

}  // namespace sonde::cli
