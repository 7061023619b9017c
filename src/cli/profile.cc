#include <unistd.h>

#include "cli/command.h"
#include "profile/builder.h"
#include "profile/exports.h"
#include "profile/json_report.h"
#include "profile/text_report.h"

namespace sonde::cli {
namespace {

class ShowProfile : public Command {
 public:
  ShowProfile() {
    name = "profile";
    summary = "Show where a run's time went";
    operands_help = "[DIR...]  run folders of sonde run --profile (default: sonde.data)";
    options = {{"--json", &json_, "", "Print one JSON object"},
               {"--diff", &before_, "DIR", "Compare with this earlier run"},
               {"--top", &rows_, "N", "Rows in each table (default: 20)"},
               {"--min", &smallest_, "PERCENT", "The smallest call in the tree (default: 1)"},
               {"--no-inlines", &no_inlines_, "", "Count inlined code as its caller's"},
               {"--flame", &flame_, "FILE", "Write an interactive flame graph as one HTML page"},
               {"--pprof", &pprof_, "FILE", "Write pprof's format"},
               {"--folded", &folded_, "FILE", "Write folded stacks; - is stdout"},
               {"--dot", &dot_, "FILE", "Write the call graph for Graphviz; - is stdout"}};
    search_.add_to(*this);
  }

  int run() override {
    if (rows_.value_or(1) < 1 || !(smallest_.value_or(0) >= 0))
      throw UsageError("--top and --min cannot be negative");
    if (operands.empty()) operands.emplace_back("sonde.data");
    const profile::Profile after = load(operands);
    const profile::Summary totals = summarize(after);
    const std::optional<profile::Profile> before =
        before_.empty() ? std::nullopt : std::optional(load({before_}));
    if (before && before->wall != after.wall)
      warnings_.add("one run has wall-clock time and the other CPU time");
    const profile::TextOptions text{Style::for_stream(STDOUT_FILENO),
                                    static_cast<size_t>(rows_.value_or(20)),
                                    smallest_.value_or(1) / 100};
    if (!flame_.empty()) write_result(flame_, flame_page(after, totals));
    if (!pprof_.empty()) write_result(pprof_, to_pprof(after));
    if (!folded_.empty()) write_result(folded_, to_folded(after, totals));
    if (!dot_.empty()) write_result(dot_, to_dot(after, summarize(after, profile::Unit::shares)));
    if (json_) {
      print_result(json_report(after, totals, before ? &*before : nullptr, warnings_.list()));
      return kDone;
    }
    if (before) {
      print_result(diff_text(*before, after, text));
    } else if ((flame_ + pprof_ + folded_ + dot_).empty()) {
      print_result(text_report(after, totals, text));
    }
    print_warnings(warnings_.list());
    return kDone;
  }

 private:
  profile::Profile load(const std::vector<std::string>& paths) {
    profile::Profile loaded =
        profile::load_profile(paths, {search_.paths(), !no_inlines_}, warnings_);
    if (const std::string few = too_few_samples(loaded); !few.empty())
      warnings_.add(paths[0] + ": " + few);
    return loaded;
  }

  bool json_ = false;
  bool no_inlines_ = false;
  std::string before_;
  std::optional<int64_t> rows_;
  std::optional<double> smallest_;
  std::string flame_;
  std::string pprof_;
  std::string folded_;
  std::string dot_;
  SearchOptions search_;
  Warnings warnings_;
};

}  // namespace

Command& profile_command() { return the<ShowProfile>(); }

}  // namespace sonde::cli
