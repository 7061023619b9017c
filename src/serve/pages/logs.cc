// A run's logs: what is wrong in them, their lines, and searching them.
#include "base/input.h"
#include "base/json.h"
#include "logs/read/splitter.h"
#include "logs/write/readable_line.h"
#include "logs/write/report.h"
#include "serve/pages/routes.h"
#include "serve/search_pattern.h"

namespace sonde::serve {
namespace {

constexpr int64_t kLinesOfPage = 400;

const File& log_of(const Evidence& evidence, const Query& query) {
  const std::string path = query.text("file");
  const std::vector<File>& files = evidence.run().log_files();
  const auto file = std::ranges::find(files, path, &File::name);
  if (file == files.end()) fail("{}: not a log in this run's folder", path);
  if (!evidence.holds(path))
    fail(
        "{}: not a log in this run's folder, but a link to {}; name that file to sonde view to "
        "read it",
        path, real_path(path));
  return *file;
}

// Calls visit(number, line) until it returns false. Of an endless line, it gets the two ends.
template <typename Visit>
void for_each_line(const File& file, const Visit& visit) {
  constexpr size_t kEachEnd = size_t{1} << 20;
  Input input(file);
  std::string begun;
  int64_t number = 1;
  while (!input.window().empty() || input.extend(size_t{1} << 18)) {
    const std::string_view part = input.window().substr(0, input.window().find('\n'));
    const bool is_ended = part.size() < input.window().size();
    if (!is_ended || !begun.empty()) begun += part;
    if (begun.size() > 3 * kEachEnd)
      begun.replace(kEachEnd, begun.size() - 2 * kEachEnd, "\r[…]\r");
    if (is_ended && !visit(number++, begun.empty() ? part : begun)) return;
    if (is_ended) begun.clear();
    input.consume(part.size() + (is_ended ? 1 : 0));
  }
  if (!begun.empty()) visit(number, std::string_view(begun));
}

int64_t count_lines(const File& file) {
  int64_t count = 0;
  for_each_line(file, [&](int64_t number, std::string_view) { return count = number, true; });
  return count;
}

struct LogMatches {
  int64_t count = 0;
  // Each is a line, and its position among the matches.
  std::optional<std::pair<int64_t, int64_t>> first, before, after, last;
};

LogMatches find_matches(const File& file, const SearchPattern& pattern,
                        SearchPattern::Reading reading, int64_t from) {
  LogMatches found;
  for_each_line(file, [&](int64_t number, std::string_view line) {
    while (line.ends_with('\r')) line.remove_suffix(1);
    const bool is_plain = line.find('\x1b') == line.npos;
    if (!pattern.is_in(is_plain ? line : std::string_view(logs::without_colours(line)), reading))
      return true;
    found.last = {number, ++found.count};
    if (!found.first) found.first = found.last;
    if (number < from) found.before = found.last;
    if (number > from && !found.after) found.after = found.last;
    return true;
  });
  return found;
}

}  // namespace

std::string logs_of(Evidence& evidence, const Query& /*query*/) {
  const verdict::Verdict& verdict = evidence.verdict();
  Json logs = diagnosis_json(evidence.run().logs(), {});
  logs.update({{"files", Json::array()},
               {"outside", Json::array()},
               {"outcome", name_of(verdict.outcome)},
               {"state", name_of(verdict.state)}});
  for (const logs::LogFile& file : evidence.run().logs().scan.files) {
    logs["files"].push_back(file.name);
    if (!evidence.holds(file.name)) logs["outside"].push_back(file.name);
  }
  return dump(logs);
}

// From the line `first`, or with `end` the last ones.
std::string log_lines(Evidence& evidence, const Query& query) {
  const File& file = log_of(evidence, query);
  const int64_t count = std::clamp<int64_t>(query.number("count", kLinesOfPage), 1, kLinesOfPage);
  const int64_t first = std::max<int64_t>(
      query.has("end") ? count_lines(file) - count + 1 : query.number("first"), 1);
  std::vector<std::string> lines;
  bool has_more = false;
  for_each_line(file, [&](int64_t number, std::string_view line) {
    has_more = number >= first + count;
    if (number >= first && !has_more) lines.push_back(logs::readable_line(line));
    return !has_more;
  });
  return dump({{"first", first}, {"lines", lines}, {"more", has_more && !query.has("end")}});
}

// The next match from the line `from` in the direction `step`, and around the end.
std::string find_in_log(Evidence& evidence, const Query& query) {
  const SearchPattern pattern(query.text("pattern"));
  const File& file = log_of(evidence, query);
  LogMatches matches = find_matches(file, pattern, SearchPattern::literal, query.number("from", 0));
  if (matches.count == 0) {
    pattern.check();
    matches = find_matches(file, pattern, SearchPattern::expression, query.number("from", 0));
  }
  const auto& [count, first, before, after, last] = matches;
  const auto found = query.number("step") > 0 ? (after ? after : first) : (before ? before : last);
  return dump({{"count", count},
               {"position", found ? found->second : 0},
               {"line", found ? Json(found->first) : Json()}});
}

}  // namespace sonde::serve
