#include "logs/read/scanner.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/file.h"
#include "base/input.h"
#include "base/launcher_label.h"
#include "base/text.h"

namespace sonde::logs {
namespace {

constexpr size_t kChunk = size_t{256} << 10;
constexpr size_t kLongestLine = size_t{16} << 10;  // A longer one is read in pieces.
constexpr size_t kLongestKept = 1000;
constexpr size_t kMostFindings = 60000;
constexpr size_t kMostUnknown = 10000;
constexpr size_t kMostNames = 100000;

const Rule& rule_for_unknown(Tone tone) {
  static const Rule exception{
      .category = "unknown", .role = Role::exception, .meaning = "An exception that no rule knows"};
  static const Rule error{
      .category = "unknown", .role = Role::unknown, .meaning = "An error that no rule knows"};
  return tone == Tone::exception ? exception : error;
}

// Messages that differ only in their numbers are of one kind.
std::string shape_of(std::string_view line) {
  std::string shape;
  for (size_t i = 0; i < line.size() && shape.size() < 160; ++i) {
    if (std::isdigit(static_cast<unsigned char>(line[i])) == 0) shape += line[i];
    if (line.substr(i).starts_with("0x"))
      i = std::min(line.find_first_not_of("0123456789abcdef", i + 2), line.size()) - 1;
  }
  return shape;
}

// Brackets are rarer than any letter.
bool has_rank_field(std::string_view line) {
  for (size_t at = 3; (at = line.find('[', at + 1)) != std::string_view::npos;) {
    if (line.substr(at - 4).starts_with("rank")) return true;
  }
  return false;
}

// For texts of 8 bytes or more. Calling memcmp for each line cost a tenth of the time.
bool is_same(std::string_view a, std::string_view b) {
  const auto differ_at = [&](size_t at) { return std::memcmp(&a[at], &b[at], 8) != 0; };
  if (a.size() != b.size() || differ_at(a.size() - 8)) return false;
  for (size_t at = 0; at + 8 < a.size(); at += 8) {
    if (differ_at(at)) return false;
  }
  return true;
}

bool is_binary(std::string_view head) {
  head = head.substr(0, 4096);
  return head.starts_with(
             "\x7f"
             "ELF") ||
         std::ranges::count_if(head, [](char c) { return c > 0 && c < 7; }) >
             std::ssize(head) / 100 + 4;
}

}  // namespace

void Scanner::begin_file(const std::string& path) {
  scan_.files.push_back(path);
  line_number_ = 1;
  is_in_chosen_record_ = true;
  ranks_in_advice_.clear();
  file_rank_ = rank_in_path(base_name(path));
  if (file_rank_) scan_.ranks.insert(*file_rank_);
}

void Scanner::read_text(const std::string& name, std::string_view text) {
  begin_file(name);
  read_lines(text, true);
}

void Scanner::read_file(const std::string& path) {
  Input input(path);
  begin_file(path);
  bool has_more = input.extend(kChunk);
  if (is_binary(input.window())) return warnings_.add(path + ": not text, and passed over");
  for (; has_more; has_more = input.extend(kChunk))
    input.consume(read_lines(input.window(), false));
  read_lines(input.window(), true);
  if (input.is_damaged())
    warnings_.add(fmt::format("{}:{}: damaged or cut off here; the lines before are used", path,
                              line_number_));
}

// Returns how much it has read.
size_t Scanner::read_lines(std::string_view text, bool is_end) {
  const bool has_returns = text.find('\r') != std::string_view::npos;
  size_t at = 0;
  while (at < text.size()) {
    const std::string_view rest = text.substr(at, kLongestLine);
    const size_t newline = rest.find('\n');
    if (newline == std::string_view::npos && rest.size() < kLongestLine && !is_end) break;
    const size_t size = newline != std::string_view::npos
                            ? newline
                            : std::min(rest.rfind('\r'), rest.size() - 1) + 1;
    if (has_returns) {
      for (const std::string_view part : split(rest.substr(0, size), '\r')) read_line(part);
    } else {
      read_line(rest.substr(0, size));
    }
    at += size;
    if (newline == std::string_view::npos) continue;
    ++at;
    ++line_number_;
    ++scan_.lines;
  }
  return at;
}

bool Scanner::enter_record(const PlogHead& head) {
  const auto is_module = [&](const std::string& name) {
    return equals_ignoring_case(name, head.module);
  };
  const bool has_period = filter_.since_ns || filter_.until_ns;
  is_in_chosen_record_ =
      head.level >= filter_.level.value_or(Level::debug) &&
      (filter_.modules.empty() || std::ranges::any_of(filter_.modules, is_module)) &&
      ((filter_.pids.empty() && !has_period) ||
       is_chosen({.pid = head.pid, .time_ns = has_period ? parse_time(head.rest) : std::nullopt}));
  if (!is_in_chosen_record_) return false;
  ++counter_of(head);
  return true;
}

int64_t& Scanner::counter_of(const PlogHead& head) {
  constexpr size_t kMostModules = 256;
  auto counts = scan_.counts.find(head.module);
  if (counts == scan_.counts.end()) {
    const bool has_room = scan_.counts.size() < kMostModules;
    counts = scan_.counts.try_emplace(std::string(has_room ? head.module : "others")).first;
  }
  return counts->second[static_cast<size_t>(head.level)];
}

bool Scanner::is_chosen(const Origin& origin) const {
  return (filter_.pids.empty() || !origin.pid || filter_.pids.contains(*origin.pid)) &&
         (!origin.time_ns || (origin.time_ns >= filter_.since_ns &&
                              origin.time_ns <= filter_.until_ns.value_or(INT64_MAX)));
}

// Nearly all of a large log is records below the level of errors, which cost only their count.
bool Scanner::read_ordinary_record(std::string_view line) {
  const std::string_view start = line.substr(0, line.substr(0, 48).find('('));
  if (start.size() < 8 || start.size() == line.size()) return false;
  Counted& known = counted_[(start.size() * 61 + start[1] * 17 + start.back()) % counted_.size()];
  const bool may_name_rank =
      start.back() == 'L' && start.ends_with(" HCCL") && has_rank_field(line);
  if (is_same(start, known.start) && !may_name_rank) {
    ++*known.counter;
    return is_in_chosen_record_ = true;
  }
  PlogHead head;
  if (start.find(kNoBreakSpace) != std::string_view::npos || !parse_plog_head(line, head) ||
      head.level == Level::error)
    return false;
  if (enter_record(head) && filter_.pids.empty() && !filter_.since_ns && !filter_.until_ns)
    known = {std::string(start), &counter_of(head)};
  if (may_name_rank && !scan_.processes.contains({scan_.files.size() - 1, head.pid})) {
    Origin origin = find_origin(head.rest);
    origin.pid = head.pid;
    note_process(origin, line);
  }
  return true;
}

void Scanner::read_line(std::string_view line) {
  if (read_ordinary_record(line)) return;
  if (line.find('\x1b') == std::string_view::npos &&
      line.find(kNoBreakSpace) == std::string_view::npos)
    return read_console_line(line);
  read_console_line(with_plain_blanks(without_colours(line)));
}

// The vendor's advice is full of words such as "timeout", and goes on over indented lines.
bool Scanner::is_advice(std::string_view line, const Origin& origin) {
  take_launcher_labels(line);
  if (line.find("Possible Cause:") != std::string_view::npos ||
      line.find("Solution:") != std::string_view::npos) {
    ranks_in_advice_.insert(origin.rank);
    return true;
  }
  const bool goes_on = (line.find("    ") != std::string_view::npos || line.starts_with('\t') ||
                        (line.size() > 2 && line[1] == '.')) &&
                       line.find("TraceBack") == std::string_view::npos &&
                       line.find("[FUNC:") == std::string_view::npos;
  if (!goes_on) ranks_in_advice_.erase(origin.rank);
  return ranks_in_advice_.contains(origin.rank);
}

void Scanner::read_console_line(std::string_view line) {
  PlogHead head;
  bool is_record = false;
  for (size_t at = line.find('['), tries = 0;
       at != std::string_view::npos && !is_record && tries < 8;
       at = line.find('[', at + 1), ++tries) {
    is_record = parse_plog_head(line.substr(at), head);
  }
  if (is_record) enter_record(head);
  const Tone tone = !is_record                   ? tone_of(line)
                    : head.level == Level::error ? Tone::error
                                                 : Tone::calm;
  Match match = tone == Tone::calm || !is_in_chosen_record_ ? Match() : rules_.match(line);
  const bool is_finding =
      is_in_chosen_record_ &&
      (match.rule != nullptr ? match.rule->role != Role::harmless : tone >= Tone::error);
  if (!is_finding && ranks_in_advice_.empty() && line.find("ank") == std::string_view::npos &&
      line.find("[default") == std::string_view::npos &&
      line.find("orld") == std::string_view::npos && match.rule == nullptr) {
    if (const auto rank = take_launcher_labels(line); rank && scan_.ranks.size() < kMostNames)
      scan_.ranks.insert(*rank);
    return;
  }
  // A record's head says enough, unless it is the first of its kind.
  Origin origin = is_record && line.starts_with("[ERROR]") ? Origin() : find_origin(line);
  if (is_record) {
    origin.pid = head.pid;
    origin.time_ns = parse_time(head.rest);
  }
  if (!origin.rank) origin.rank = file_rank_;
  if (origin.rank) note_process(origin, line);
  if ((is_record || !is_advice(line, origin)) && is_finding && is_chosen(origin))
    add(line, std::move(match), tone, origin);
}

void Scanner::note_process(const Origin& origin, std::string_view line) {
  if (!origin.rank || scan_.ranks.size() + scan_.processes.size() >= kMostNames) return;
  scan_.ranks.insert(*origin.rank);
  if (line.find("anks") != std::string_view::npos || line.find("orld") != std::string_view::npos) {
    scan_.job_size = std::max(scan_.job_size, find_job_size(line).value_or(0));
  }
  if (origin.pid) scan_.processes.try_emplace({scan_.files.size() - 1, *origin.pid}, origin);
}

void Scanner::add(std::string_view line, Match match, Tone tone, const Origin& origin) {
  const bool is_known = match.rule != nullptr;
  if (!is_known) match.rule = &rule_for_unknown(tone);
  std::string_view bare = line;
  take_launcher_labels(bare);
  const std::string kind =
      is_known ? fmt::format("{} {}", static_cast<const void*>(match.rule), match.code)
               : shape_of(bare);
  const std::string key = fmt::format("{} {} {} {}", scan_.files.size(), origin.pid.value_or(-1),
                                      origin.rank.value_or(-1), kind);
  if (const auto known = numbers_.find(key); known != numbers_.end()) {
    ++scan_.findings[known->second].count;
    return;
  }
  const Role role = match.rule->role;
  if (scan_.findings.size() >= (role >= Role::cause    ? kMostFindings
                                : role >= Role::likely ? kMostFindings / 2
                                                       : kMostUnknown)) {
    return warnings_.add("there are too many different errors to list them all");
  }
  numbers_.emplace(key, scan_.findings.size());
  Finding& finding = scan_.findings.emplace_back(Finding{
      origin, match.rule, std::move(match.code), kind, scan_.files.size() - 1, line_number_});
  // A progress bar may fill the start of the line.
  const size_t label = line.rfind("[default");
  finding.text =
      shortened(trim(line.substr(label == std::string_view::npos ? 0 : label)), kLongestKept);
  finding.count = 1;
  if (!finding.device) finding.device = find_origin(line).device;
  finding.site.complete(line);
  finding.sequence_number = find_sequence_number(line);
}

std::vector<std::string> find_logs(const std::vector<std::string>& paths, Warnings& warnings) {
  static const RE2 kNoLog(
      R"(.*\.(process|profile|trace|devices|texts|json|pkl|py|sh|c|cc|h|md|so|o|bin|tmp)|core([.-](.*\d)?)?|(stackcore|coretrace|claim-|answer-|earlier-snapshot-).*|rank-\w+|request|progress|sonde-run)",
      RE2::Latin1);
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (!is_directory(path)) files.push_back(path);
    for (const std::string& name :
         is_directory(path) ? list_files(path, warnings, ".") : std::vector<std::string>()) {
      if (!RE2::FullMatch(std::string(base_name(name)), kNoLog))
        files.push_back(join_path(path, name));
    }
  }
  return files;
}

std::string ascend_log_root() {
  if (std::string path = environment("ASCEND_PROCESS_LOG_PATH"); !path.empty()) return path;
  const std::string work = environment("ASCEND_WORK_PATH");
  return work.empty() ? environment("HOME") + "/ascend/log" : work + "/log";
}

}  // namespace sonde::logs
