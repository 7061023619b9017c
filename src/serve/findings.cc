// The rest of a run: its verdict, stacks, profile, logs and sources.
#include <re2/re2.h>

#include "base/input.h"
#include "base/json.h"
#include "logs/read/splitter.h"
#include "logs/write/report.h"
#include "profile/json_report.h"
#include "serve/api.h"
#include "stacks/write/json_report.h"
#include "verdict/performance.h"
#include "verdict/write/json.h"

namespace sonde::serve {
namespace {

Json stacks_json(OpenRun& run) { return stacks::overview_json(run.evidence().stacks()); }

bool names_file(const Json& value, const std::string& path) {
  if (value.is_object() && value.value("file", Json()) == path) return true;
  return value.is_structured() &&
         std::ranges::any_of(value, [&](const Json& part) { return names_file(part, path); });
}

bool is_in_profile(OpenRun& run, const std::string& path) try {
  return std::ranges::any_of(run.profile().sites, [&](const profile::Site& site) {
    return std::ranges::count(site.lines, path, &profile::Line::file) > 0;
  });
} catch (const Error&) {
  return false;
}

}  // namespace

std::string verdict_of(OpenRun& run, const Query& query) {
  const verdict::Run& evidence = run.evidence();
  return verdict_json(judge(evidence, run.warnings),
                      job::parse_language(query.text("lang")).value_or(job::Language::english),
                      run.warnings.list());
}

std::string stacks_of(OpenRun& run, const Query& /*query*/) { return dump(stacks_json(run)); }

std::string flame_of(OpenRun& run, const Query& query) {
  profile::Profile chosen = run.profile();
  if (const std::string ranks = query.text("ranks"); !ranks.empty()) {
    const auto ranges = parse_number_set(ranks);
    std::erase_if(chosen.members, [&](const profile::Member& member) {
      return std::ranges::none_of(ranges, [&](const auto& range) {
        return member.rank >= range.first && member.rank <= range.second;
      });
    });
    if (chosen.members.empty())
      fail("the profile has no rank in '{}'; give a set such as 0,8-15", ranks);
  }
  return flame_data(chosen, summarize(chosen));
}

std::string logs_of(OpenRun& run, const Query& /*query*/) {
  Json logs = diagnosis_json(run.evidence().logs(), {});
  logs["files"] = Json::array();
  for (const logs::LogFile& file : run.evidence().logs().scan.files)
    logs["files"].push_back(file.name);
  return dump(logs);
}

std::string log_lines(OpenRun& run, const Query& query) {
  constexpr size_t kLines = 400;
  constexpr size_t kLongest = 2000;
  const std::string path = query.text("file");
  const bool is_own = real_path(path).starts_with(run.path() + '/');
  const std::vector<File>& files = run.evidence().log_files();
  const auto file = std::ranges::find(files, path, &File::name);
  if (!is_own || file == files.end()) fail("{}: not a log in this run's folder", path);
  const int64_t first = std::max<int64_t>(query.number("first"), 1);
  std::vector<std::string> lines(1);
  Input input(*file);
  for (int64_t number = 1;
       lines.size() <= kLines && (!input.window().empty() || input.extend(size_t{1} << 18));) {
    const std::string_view part = input.window().substr(0, input.window().find('\n'));
    const bool is_ended = part.size() < input.window().size();
    if (number >= first) lines.back() += part.substr(0, kLongest - lines.back().size());
    input.consume(part.size() + (is_ended ? 1 : 0));
    if (is_ended && number++ >= first) lines.emplace_back();
  }
  const bool has_more = lines.size() > kLines;
  if (lines.back().empty()) lines.pop_back();
  for (std::string& line : lines) line = logs::without_colours(line);
  return dump({{"first", first}, {"lines", lines}, {"more", has_more}});
}

// Whoever made a dump chose the paths in it, so being named is not enough.
std::string source_of(OpenRun& run, const Query& query, const std::vector<std::string>& folders) {
  static const RE2 kSource(
      R"((?i).*\.(c|cc|cpp|cxx|cu|cuh|cl|h|hh|hpp|hxx|hc|hip|inc|inl|ipp|tcc|f|for|f\d\d|py|pyx|rs|s))");
  const std::string path = query.text("file");
  if (!is_in_profile(run, path) && !names_file(stacks_json(run), path))
    fail("{}: no frame of this run is in this file", path);
  const std::string real = real_path(path);
  if (!is_regular_file(real)) fail("{}: it is not on this machine", path);
  const auto holds_it = [&](const std::string& folder) {
    return real.starts_with(join_path(real_path(folder), ""));
  };
  if (std::ranges::none_of(folders, holds_it) || !RE2::FullMatch(real, kSource))
    fail("{}: only source code below the working folder or a --source folder is shown", path);
  return dump({{"path", real}, {"text", read_file(real, size_t{8} << 20)}});
}

}  // namespace sonde::serve
