#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "launch/run_folder.h"
#include "logs/read/sources.h"
#include "serve/report_page.h"
#include "verdict/performance.h"
#include "verdict/write/bundle.h"
#include "verdict/write/json.h"
#include "verdict/write/text.h"

namespace sonde::cli {
namespace {

class Report : public Command {
 public:
  Report() {
    name = "report";
    summary = "Give one verdict on a job, from all its records, dumps and logs";
    operands_help =
        "[PATH...]  run folders, dumps, logs, or folders or archives of them (default: sonde.data)";
    options = {
        {"--json", &json_, "", "Print one JSON object"},
        {"--check", &check_, "", "Exit with 3 unless the outcome is ok"},
        {"--bundle", &bundle_, "", "Also write <PATH's name>.report.tar.gz, for a bug report"},
        {"--html", &html_, "FILE",
         "Also write the verdict and its evidence as one page that opens offline"},
        {"--source", &sources_, "DIR",
         "With --html: source code below this folder may be quoted too"},
        {"--with-values", &with_values_, "",
         "With --bundle or --html: leave the job's variables in it"},
        {"--no-values", &no_values_, "", "Show no variables"},
        {"--rules", &options_.rule_files, "FILE", "More rules for the logs"},
        {"--baseline", &options_.baseline, "PATH",
         "A good run: its speed is compared, and what its logs also say is no cause"}};
    language_.add_to(*this);
    search_.add_to(*this);
  }

  int run() override {
    const job::Language language = language_.chosen();
    if (operands.empty()) operands.emplace_back(record::kDefaultFolder);
    options_.paths = search_.paths();
    const bool is_shared = bundle_ || !html_.empty();
    options_.analysis.merges_stacks = is_shared;
    if (with_values_ && (no_values_ || !is_shared))
      throw UsageError("--with-values needs --bundle or --html, and excludes --no-values");
    options_.analysis.reads_values = !no_values_ && (!is_shared || with_values_);
    check_html_path();
    Warnings warnings;
    const std::shared_ptr<verdict::Run> baseline = open_baseline(warnings);
    // It is never destroyed: freeing a large job's stacks only delays the exit.
    static const verdict::Run& run = *new verdict::Run(operands, options_, warnings);
    if (run.is_empty()) return refuse(run, warnings);
    for (const std::string& error : run.errors()) warnings.add(error);
    const verdict::Verdict result = judge(run, warnings, baseline.get());
    if (!json_) print_warnings(warnings.list());
    if (bundle_) {
      const std::string path = fmt::format("{}.report.tar.gz", base_name(real_path(operands[0])));
      write_atomically(path, make_bundle(run, result, language, warnings.list()));
      print_note("wrote " + path);
    }
    if (!html_.empty()) write_html(run, result, baseline, warnings);
    if (html_ != "-")
      print_result(json_ ? verdict_json(result, language, warnings.list())
                         : verdict_text(run, result, text_options(language)));
    if (check_ && result.outcome != verdict::Outcome::ok) return kFound;
    return check_ && !run.errors().empty() ? kFailed : kDone;
  }

 private:
  // "--html train.log" is an easy slip, and would replace the log.
  void check_html_path() const {
    const std::string head = lower_case(read_head(html_, 64));
    if (html_ != "-" && !head.empty() && !head.starts_with("<!doctype html"))
      throw UsageError(
          fmt::format("{} exists and is no HTML page; --html takes the file to write", html_));
  }

  void write_html(const verdict::Run& run, const verdict::Verdict& result,
                  const std::shared_ptr<verdict::Run>& baseline, const Warnings& warnings) {
    sources_.emplace_back(".");
    serve::Evidence evidence({std::shared_ptr<void>(), &run}, result, operands, sources_,
                             warnings.list());
    std::optional<serve::Evidence> good;
    if (baseline)
      good.emplace(baseline, verdict::Verdict(), baseline_folders_, sources_, warnings.list());
    write_result(html_, report_page(evidence, good ? &*good : nullptr, language_.chosen()));
    if (html_ != "-") print_note("wrote " + html_);
  }

  // A run folder is compared for speed, and need have no logs.
  std::shared_ptr<verdict::Run> open_baseline(Warnings& warnings) {
    for (const std::string& path : options_.baseline) {
      if (path != "-" && access(path.c_str(), R_OK) != 0) fail_errno(path, "open the baseline");
    }
    std::ranges::copy_if(options_.baseline, std::back_inserter(baseline_folders_),
                         launch::is_run_folder);
    if (baseline_folders_.empty()) return nullptr;
    std::erase_if(options_.baseline, [&](const std::string& path) {
      return launch::is_run_folder(path) &&
             std::ranges::none_of(list_files(path, warnings), logs::has_log_name);
    });
    return std::make_shared<verdict::Run>(
        baseline_folders_, verdict::RunOptions{.paths = options_.paths, .reads_logs = false},
        warnings);
  }

  static int refuse(const verdict::Run& run, const Warnings& warnings) {
    print_warnings(warnings.list());
    for (const std::string& error : run.errors()) print_note(error);
    if (run.errors().empty()) print_note("no records, dumps or logs could be read");
    return kFailed;
  }

  verdict::TextOptions text_options(job::Language language) const {
    return {.style = Style::for_stream(STDOUT_FILENO),
            .language = language,
            .width = text_width(STDOUT_FILENO),
            .with_evidence = true,
            .more = operands.size() == 1 ? shell_word(operands[0]) : "PATH...",
            .sysroot = options_.paths.sysroot};
  }

  bool json_ = false;
  bool check_ = false;
  bool bundle_ = false;
  std::string html_;
  std::vector<std::string> sources_;
  std::vector<std::string> baseline_folders_;
  bool with_values_ = false;
  bool no_values_ = false;
  verdict::RunOptions options_;
  LanguageOption language_;
  SearchOptions search_;
};

}  // namespace

Command& report_command() { return the<Report>(); }

}  // namespace sonde::cli
