#include "logs/read/line.h"

#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/launcher_label.h"
#include "base/text.h"

namespace sonde::logs {
namespace {

template <typename... Results>
bool find(std::string_view line, const RE2& pattern, Results*... results) {
  return RE2::PartialMatch(re2::StringPiece(line.data(), line.size()), pattern, results...);
}

std::optional<int64_t> find_number(std::string_view line, const RE2& pattern) {
  int64_t number = 0;
  return find(line, pattern, &number) ? std::optional(number) : std::nullopt;
}

}  // namespace

bool parse_plog_head(std::string_view line, PlogHead& head) {
  if (line.size() < 20 || line[0] != '[') return false;
  size_t at = 0;
  for (size_t level = 0; level < std::size(kLevelNames) && at == 0; ++level) {
    const std::string_view name = kLevelNames[level];
    if (line[1] != name[0] || !line.substr(1).starts_with(name) || line[name.size() + 1] != ']')
      continue;
    head.level = static_cast<Level>(level);
    at = name.size() + 3;
  }
  size_t open = at;
  while (open < line.size() && line[open] != '(' && line[open] != ' ') ++open;
  if (at == 0 || open == at || open - at > 32 || open == line.size() || line[open] != '(')
    return false;
  head.module = line.substr(at, open - at);
  head.pid = 0;
  for (at = open + 1; at < line.size() && at < open + 10 && line[at] >= '0' && line[at] <= '9';
       ++at)
    head.pid = 10 * head.pid + (line[at] - '0');
  const size_t close = line.find("):", at);
  if (close == std::string_view::npos || line[at] != ',') return false;
  head.rest = line.substr(close + 2);
  return true;
}

std::optional<int64_t> parse_time(std::string_view text) {
  using namespace std::chrono;
  std::array<int64_t, 6> fields = {};
  size_t count = 0;
  for (; count < fields.size() && !text.empty() &&
         std::isdigit(static_cast<unsigned char>(text[0])) != 0;
       ++count) {
    fields[count] = std::min<int64_t>(take_integer(text).value_or(0), 9999);
    if (count < 5 && !text.empty()) text.remove_prefix(1);
  }
  const year_month_day date{year(static_cast<int>(fields[0])), month(fields[1]), day(fields[2])};
  if (count < 3 || !date.ok() || fields[0] < 1970 || fields[0] > 2200) return std::nullopt;
  int64_t ns = nanoseconds(sys_days(date).time_since_epoch() + hours(fields[3]) +
                           minutes(fields[4]) + seconds(fields[5]))
                   .count();
  int64_t unit = 100'000'000;
  for (const char c : text.substr(0, text.find_first_not_of("0123456789.,"))) {
    if (c >= '0') ns += (c - '0') * std::exchange(unit, unit / 10);
  }
  return ns;
}

std::string without_colours(std::string_view line) {
  static const RE2 kEscape(R"(\x1b\[[0-9;?]*[A-Za-z])", RE2::Latin1);
  std::string text(line);
  RE2::GlobalReplace(&text, kEscape, "");
  return text;
}

Origin find_origin(std::string_view line) {
  static const RE2 kGlobalRank(
      R"((?:\[[Rr]ank ?|RankID:|process rank |invoked on rank |Abort\(\d+\) on node |, rank\[|0x\w+ rank |\brank +: |: task )(\d{1,7})\b)",
      RE2::Latin1);
  static const RE2 kLocalRank(R"(.*(?:\[default|local_rank: |Worker_?[A-Z]{2})(\d{1,7})\b)",
                              RE2::Latin1);
  static const RE2 kPid(R"((?:PID:? ?|pid[=: ] ?|Killed process )([1-9]\d{0,8})\b)", RE2::Latin1);
  static const RE2 kHostAndPid(
      R"((?:^|[\[ ])([A-Za-z][\w.-]*):0*([1-9]\d{1,8})(?::\d+)*(?:\] (?:Caught|Signal|\*\*\*)| \[\d+\] ))",
      RE2::Latin1);
  static const RE2 kHost(R"((?:on node |host +: |error: )([A-Za-z][\w.-]*)(?: exited|\s*$|: task))",
                         RE2::Latin1);
  static const RE2 kDevice(R"((?:device_id=|Device:|deviceLogicId\[|\bGPU |cudaDev )(\d{1,4})\b)",
                           RE2::Latin1);
  static const RE2 kTime(R"((20\d\d-\d\d-\d\d[-T ]\d\d:\d\d:\d\d[\d.,]*))", RE2::Latin1);
  Origin origin{find_number(line, kGlobalRank), find_number(line, kPid),
                find_number(line, kDevice)};
  if (!origin.rank) origin.rank = find_number(line, kLocalRank);
  if (std::string_view rest = line; !origin.rank) origin.rank = take_launcher_labels(rest);
  if (int64_t pid = 0; find(line, kHostAndPid, &origin.host, &pid)) origin.pid = pid;
  if (origin.host.empty()) find(line, kHost, &origin.host);
  if (std::string time; find(line, kTime, &time)) origin.time_ns = parse_time(time);
  return origin;
}

std::optional<int64_t> find_job_size(std::string_view line) {
  static const RE2 kSize(R"((?:\branks\[|nranks |(?i:world[ _]size)[ :=]+)(\d{1,6})\b)",
                         RE2::Latin1);
  return find_number(line, kSize);
}

void FaultSite::complete(std::string_view line) {
  static const RE2 kKernel(R"((?:fault kernel_name=|trapped in kernel )([\w.$]+))", RE2::Latin1);
  static const RE2 kCore(R"((?:core id is|device \d+ core) (\d+))", RE2::Latin1);
  static const RE2 kBlock(R"(\b(?:blk:|block: \[)(\d+))", RE2::Latin1);
  static const RE2 kPcs(R"(pc start: ?(0x[0-9a-f]{1,15}), current: ?(0x[0-9a-f]{1,15}))",
                        RE2::Latin1);
  static const RE2 kReason(R"(errorStr: ?([^.]{1,200}))", RE2::Latin1);
  FaultSite found{"", find_number(line, kCore), find_number(line, kBlock)};
  find(line, kKernel, &found.kernel);
  find(line, kReason, &found.reason);
  if (std::string start, current;
      find(line, kPcs, &start, &current) && parse_hex(current) >= parse_hex(start)) {
    found.offset = *parse_hex(current) - *parse_hex(start);
  }
  complete(found);
}

void FaultSite::complete(const FaultSite& other) {
  if (kernel.empty()) kernel = other.kernel;
  if (!core) core = other.core;
  if (!block) block = other.block;
  if (!offset) offset = other.offset;
  if (reason.empty()) reason = other.reason;
}

Severity severity_of(std::string_view line) {
  static const RE2 kError(
      R"(\b(?:ERROR|FATAL|CRITICAL)\b|\[[EF]\d*[ \]]|\[(?:error|critical)\]|\b[EF]\d{4,8} \d\d:\d\d|(?:^|: |\] )(?:[Ee]rror|[Ff]atal(?: error)?|Error termination)[:.] ?\S)",
      RE2::Latin1);
  static const RE2 kException(
      R"((?:^|[\]:|)] ?|^E +)(?:[a-zA-Z_][\w.]*)?[A-Za-z](?:Error|Exception)(?::|$)|\bException: |what\(\): |Assertion .* failed|panicked at|Check failed: |forrtl: severe|ERROR STOP|Fortran runtime error)",
      RE2::Latin1);
  static const RE2 kInfo(R"(^.{0,80}?(?:\b(?:INFO|DEBUG|WARNING)\b|\[[WI]\d*[ \]])|[a-z]Warning: )",
                         RE2::Latin1);
  const bool is_error = find(line, kError);
  if (!is_error && find(line, kInfo)) return Severity::info;
  return find(line, kException) ? Severity::exception
         : is_error             ? Severity::error
                                : Severity::plain;
}

bool is_last_words(std::string_view line) {
  static const RE2 kLast(
      R"(what\(\): |Assertion .* failed|panicked at|forrtl: severe|Fortran runtime error|ERROR STOP)",
      RE2::Latin1);
  return find(line, kLast);
}

bool tells_of_progress(std::string_view line) {
  static const RE2 kStep(R"((?i)\b(?:step|epoch|iter|iteration)[ :=\[]{1,3}\d)", RE2::Latin1);
  return find(line.substr(0, 100), kStep);
}

std::optional<job::Site> find_fortran_site(std::string_view line) {
  static const RE2 kPlace(R"(^At line (\d{1,9}) of file (.*?)(?: \(unit|\s*$))", RE2::Latin1);
  job::Site site;
  return find(line, kPlace, &site.line, &site.file) ? std::optional(site) : std::nullopt;
}

std::optional<Collective> find_collective(std::string_view line) {
  static const RE2 kNumber(R"((?:SeqNum=|last enqueued (?:NCCL )?work: )(\d+))", RE2::Latin1);
  static const RE2 kGroup(R"(\[PG (?:ID \d+ PG GUID )?([^ \]]{1,64}))", RE2::Latin1);
  const std::optional<int64_t> number = find_number(line, kNumber);
  if (!number) return std::nullopt;
  Collective collective{.number = *number};
  find(line, kGroup, &collective.group);
  return collective;
}

}  // namespace sonde::logs
