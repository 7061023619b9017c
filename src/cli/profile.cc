#include <unistd.h>

#include <cmath>

#include "base/text.h"
#include "cli/command.h"
#include "cli/process_options.h"
#include "launch/attach.h"
#include "profile/analyze/memory.h"
#include "profile/read/load.h"
#include "profile/write/exports.h"
#include "profile/write/json_report.h"
#include "profile/write/text_report.h"
#include "verdict/saved_names.h"

namespace sonde::cli {
namespace {

class ShowProfile : public Command {
 public:
  ShowProfile() {
    name = "profile";
    summary = "Show where a run's time went, or who holds its memory";
    operands_help = "[DIR...]  run folders of sonde run --profile (default: sonde.data)";
    options = {
        {"--json", &json_, "", "Print one JSON object"},
        {"--memory", &memory_, "",
         "Show who held memory at the peak, from sonde run --profile-memory"},
        {"--at-end", &at_end_, "", "Of memory: what was held at the end instead"},
        {"--diff", &before_, "DIR", "Compare with this earlier run"},
        {"--from", &from_, "SECONDS", "Only from this time after the start"},
        {"--to", &to_, "SECONDS", "Only up to this time"},
        {"--ranks,--rank", &ranks_, "SET", "Only these ranks, as in 0,8-15"},
        {"--thread", &filter_.thread, "NAME", "Only threads of this name, or main"},
        {"--python", &filter_.python_only, "", "Only Python's frames"},
        {"--all", &filter_.keeps_idle, "",
         "Also the calls inside start-up, and helpers that have nothing to do"},
        {"--pid", &pids_, "PID", "Profile this running process instead"},
        {"--duration", &duration_, "SECONDS", "Of running processes: for this time (default: 5)"},
        {"--rate", &rate_, "HZ", "Of running processes: snapshots a second (default: 100)"},
        {"--wall", &wall_, "", "Of running processes: count all threads' waiting too"},
        {"--top", &rows_, "N", "Rows in each table (default: 20)"},
        {"--min", &smallest_, "PERCENT", "The smallest call in the tree (default: 1)"},
        {"--no-inlines", &no_inlines_, "", "Count inlined code as its caller's"},
        {"--flame", &flame_, "FILE", "Write an interactive flame graph as one HTML page"},
        {"--pprof", &pprof_, "FILE", "Write pprof's format"},
        {"--folded", &folded_, "FILE", "Write folded stacks; - is stdout"},
        {"--dot", &dot_, "FILE", "Write the call graph for Graphviz; - is stdout"}};
    processes_.add_to(*this);
    search_.add_to(*this);
  }

  int run() override {
    if (rows_.value_or(1) < 1 || !(smallest_.value_or(0) >= 0))
      throw UsageError("--top and --min cannot be negative");
    choose_filter();
    const bool is_live = !pids_.empty() || processes_.are_given();
    if (!is_live && (duration_ || rate_ || wall_))
      throw UsageError("--duration, --rate and --wall need --pid, --match or --children");
    // As in --pid 4711 4712.
    while (!pids_.empty() && !operands.empty() && parse_integer(operands.back())) {
      pids_.push_back(operands.back());
      operands.pop_back();
    }
    if (!is_live && operands.empty()) operands.emplace_back("sonde.data");
    memory_ = memory_ || at_end_ || (!is_live && profile::has_only_heap_profiles(operands));
    if (memory_) check_memory_options(is_live);
    const profile::Profile after = is_live ? attach() : memory_ ? load_memory() : load(operands);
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
    const std::vector<File> files = profile::find_profiles(paths, warnings_);
    profile::Filter filter = filter_;
    if (from_ || to_) {
      const int64_t start_ns = profile::start_of(files);
      if (start_ns == 0)
        fail("{}: an earlier sonde recorded this profile, without its times", paths[0]);
      filter.begin_ns = start_ns + std::llround(from_.value_or(0) * 1e9);
      if (to_) filter.end_ns = start_ns + std::llround(*to_ * 1e9);
    }
    return checked(
        paths[0],
        profile::load_profile(
            files, {verdict::with_saved_names(search_.paths(), paths), !no_inlines_, filter},
            warnings_));
  }

  void check_memory_options(bool is_live) const {
    if (is_live)
      throw UsageError(
          "a running process's memory cannot be profiled; start it with sonde run "
          "--profile-memory");
    if (from_ || to_ || !filter_.thread.empty() || !before_.empty())
      throw UsageError("--from, --to, --thread and --diff are for profiles of time, not of memory");
  }

  profile::Profile load_memory() {
    for (const std::string& path : operands) {
      if (access(path.c_str(), F_OK) != 0) fail_errno(path, "open");
    }
    const std::vector<File> files = profile::find_heap_profiles(operands, warnings_);
    if (files.empty())
      fail("{}: no profile of memory is there: the job was not run with --profile-memory, or {}",
           operands[0], profile::why_no_heap_profile());
    filter_.folds_start_up = false;
    filter_.moment = at_end_ ? profile::Moment::end : profile::Moment::peak;
    profile::Profile loaded = profile::load_profile(
        files, {verdict::with_saved_names(search_.paths(), operands), !no_inlines_, filter_},
        warnings_);
    if (loaded.members.empty()) fail("{}: none of the ranks {} has a profile", operands[0], ranks_);
    if (!loaded.memory) fail("{}: it holds no profile of memory", operands[0]);
    if (filter_.python_only && loaded.totals.samples == 0)
      fail("{}: no memory is held under Python's frames", operands[0]);
    // What is left of a profile cannot be compared with the resident set.
    if (filter_.python_only) return loaded;
    for (const std::string& doubt : doubts_about_memory(loaded)) warnings_.add(doubt);
    return loaded;
  }

  profile::Profile attach() {
    if (!operands.empty() || from_ || to_)
      throw UsageError("running processes go with neither a folder, --from nor --to");
    check_seconds("--duration", duration_);
    if (!(rate_.value_or(1) >= 1 && rate_.value_or(1) <= 1000))
      throw UsageError("--rate takes 1 to 1000");
    const launch::Attachment how{duration_.value_or(5), rate_.value_or(100), wall_, filter_,
                                 search_.paths()};
    return checked("the processes",
                   launch::profile_processes(processes_.choose(pids_), how, warnings_));
  }

  profile::Profile checked(const std::string& source, profile::Profile loaded) {
    if (loaded.members.empty()) fail("{}: none of the ranks {} has a profile", source, ranks_);
    const bool is_filtered = from_ || to_ || !filter_.thread.empty() || filter_.python_only;
    if (is_filtered && loaded.totals.samples == 0) {
      fail("{}: no sample is left by --from, --to, --thread or --python", source);
    } else if (const std::string few = too_few_samples(loaded); !few.empty()) {
      warnings_.add(source + ": " + few);
    }
    return loaded;
  }

  void choose_filter() {
    filter_.folds_start_up =
        !filter_.keeps_idle && !json_ && (flame_ + pprof_ + folded_ + dot_).empty();
    if (from_ != 0) check_seconds("--from", from_);
    check_seconds("--to", to_);
    if (to_ && *to_ <= from_.value_or(0)) throw UsageError("--to must be after --from");
    for (const auto& [first, last] : parse_number_set(ranks_))
      filter_.ranks.add(job::RankSet::between(first, last));
    if (filter_.ranks.empty() != ranks_.empty())
      throw UsageError("--ranks takes a set such as 0,8-15");
  }

  profile::Filter filter_;
  std::optional<double> from_;
  std::optional<double> to_;
  std::string ranks_;
  std::vector<std::string> pids_;
  ProcessOptions processes_;
  std::optional<double> duration_;
  std::optional<double> rate_;
  bool wall_ = false;
  bool memory_ = false;
  bool at_end_ = false;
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
