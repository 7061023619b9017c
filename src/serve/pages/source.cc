// The source files of a run.
#include <re2/re2.h>

#include "base/json.h"
#include "comm/analyze/totals.h"
#include "serve/pages/routes.h"
#include "stacks/failure.h"

namespace sonde::serve {
namespace {

// What a run knows of one file.
class Mentions {
 public:
  Mentions(Evidence& evidence, std::string path) : evidence_(evidence), path_(std::move(path)) {
    const stacks::Analysis& analysis = evidence.run().stacks();
    for (const auto* list :
         {&analysis.exits, &analysis.failed_threads, &analysis.near_limit, &analysis.processes}) {
      for (auto process = list->begin(); process != list->end() && !is_in_stack_; ++process)
        look_in(*process);
    }
  }

  bool is_named() const {
    return is_in_stack_ || is_in_finding() || is_call_site() || is_in(&Evidence::profile) ||
           is_in(&Evidence::heap);
  }

  std::optional<int64_t> code_time_ns() const {
    return code_time_ns_ || evidence_.begin_ns() == 0 ? code_time_ns_ : evidence_.begin_ns();
  }

 private:
  void look_in(const stacks::Process& process) {
    for (const stacks::Thread& thread : process.threads) look_in(process, thread);
    for (size_t i = 0; process.failure && i < process.failure->exceptions.size(); ++i)
      look_in(process, process.failure->exceptions[i].traceback);
  }

  void look_in(const stacks::Process& process, const stacks::Thread& thread) {
    for (const stacks::Frame& frame : thread.frames) {
      if (std::ranges::count(*frame.levels, path_, &stacks::Level::file) == 0) continue;
      is_in_stack_ = true;
      code_time_ns_ = stacks::code_time_ns(process, frame);
    }
  }

  bool is_in_finding() const {
    return std::ranges::any_of(evidence_.run().findings(), [&](const job::Finding& finding) {
      return finding.site.file == path_;
    });
  }

  bool is_call_site() const {
    Warnings ignored;
    comm::SiteResolver sites(evidence_.run().paths(), ignored);
    return std::ranges::any_of(
        sum_up(evidence_.run().records().mpi, sites).sites,
        [&](const comm::Totals::Row& row) { return row.site.file == path_; });
  }

  bool is_in(const profile::Profile* (Evidence::*load)()) const try {
    const profile::Profile* profile = (evidence_.*load)();
    return profile != nullptr &&
           std::ranges::any_of(profile->sites, [&](const profile::Site& site) {
             return std::ranges::count(site.lines, path_, &profile::Line::file) > 0;
           });
  } catch (const Error&) {
    return false;
  }

  Evidence& evidence_;
  std::string path_;
  bool is_in_stack_ = false;
  std::optional<int64_t> code_time_ns_;
};

}  // namespace

// Whoever made a dump chose the paths in it, so being named is not enough.
std::string source_of(Evidence& evidence, const Query& query) {
  static const RE2 kSource(
      R"((?i).*\.(c|cc|cpp|cxx|cu|cuh|cl|h|hh|hpp|hxx|hc|hip|inc|inl|ipp|tcc|f|for|f\d\d|py|pyx|rs|s))");
  const std::string path = query.text("file");
  const Mentions mentions(evidence, path);
  if (path.empty() || !mentions.is_named()) fail("{}: no frame of this run is in this file", path);
  const std::string real = real_path(path);
  if (!is_regular_file(real)) fail("{}: it is not on this machine", path);
  const auto holds_it = [&](const std::string& folder) {
    return real.starts_with(join_path(real_path(folder), ""));
  };
  if (std::ranges::none_of(evidence.source_folders(), holds_it) || !RE2::FullMatch(real, kSource))
    fail("{}: only source code below the working folder or a --source folder is shown", path);
  return dump({{"path", real},
               {"text", read_file(real, size_t{8} << 20)},
               {"changed", is_newer_than(real, mentions.code_time_ns())}});
}

}  // namespace sonde::serve
