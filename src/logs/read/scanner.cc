#include "logs/read/scanner.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/file.h"
#include "base/input.h"
#include "base/launcher_label.h"
#include "base/text.h"
#include "job/runtimes.h"
#include "record/layout.h"

namespace sonde::logs {
namespace {

constexpr size_t kChunk = size_t{256} << 10;
constexpr size_t kLongestLine = size_t{16} << 10;  // A longer one is read in pieces.
constexpr size_t kLongestKept = 1000;
constexpr size_t kMostEntries = 60000;
constexpr size_t kMostUnknown = 10000;
constexpr size_t kMostNames = 100000;

const Rule& rule_for_unknown(Severity severity) {
  static const Rule exception{
      .category = "unknown", .role = Role::exception, .meaning = "An exception that no rule knows"};
  static const Rule error{
      .category = "unknown", .role = Role::unknown, .meaning = "An error that no rule knows"};
  return severity == Severity::exception ? exception : error;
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

// A progress bar leaves its line open, and the next writer goes on in it.
size_t progress_bar_size(std::string_view line) {
  for (size_t at = 0; (at = line.find('[', at + 1)) != std::string_view::npos;) {
    std::string_view rest = line.substr(at);
    if ((rest.starts_with("[rank") || rest.starts_with("[default")) && take_launcher_labels(rest))
      return at;
  }
  constexpr std::string_view kStart = "Traceback (most recent call last):";
  return line.ends_with(kStart) ? line.size() - kStart.size() : 0;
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
  scan_.steps.push_back(0);
  line_number_ = 1;
  is_in_chosen_record_ = true;
  ranks_in_advice_.clear();
  writers_.clear();
  open_tracebacks_ = 0;
  file_rank_ = rank_in_path(base_name(path));
  if (file_rank_) scan_.ranks.insert(*file_rank_);
}

void Scanner::read_text(const std::string& name, std::string_view text) {
  begin_file(name);
  read_lines(text, true);
}

void Scanner::read_file(const std::string& path) {
  Input input(path);
  bool has_more = input.extend(kChunk);
  if (is_binary(input.window())) return warnings_.add(path + ": not text, and passed over");
  begin_file(path);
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
      for (const std::string_view part : split(rest.substr(0, size), '\r')) {
        const size_t bar = part.data() == rest.data() ? 0 : progress_bar_size(part);
        if (bar > 0) read_line(part.substr(0, bar));
        read_line(part.substr(bar));
      }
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
  const std::optional<TracebackReader::Exception> exception =
      is_record ? std::nullopt : follow_traceback(line);
  const Severity severity = exception                    ? Severity::exception
                            : !is_record                 ? severity_of(line)
                            : head.level == Level::error ? Severity::error
                                                         : Severity::info;
  Match match = severity == Severity::info || !is_in_chosen_record_ ? Match() : rules_.match(line);
  const bool is_entry =
      is_in_chosen_record_ &&
      (match.rule != nullptr ? match.rule->role != Role::harmless : severity >= Severity::error);
  if (!is_entry && !is_record && !scan_.entries.empty() && tells_of_progress(line))
    ++scan_.steps.back();
  if (!is_entry && ranks_in_advice_.empty() && line.find("ank") == std::string_view::npos &&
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
  if (!origin.rank && exception) origin.rank = exception->rank;
  if (!origin.rank) origin.rank = file_rank_;
  if (origin.rank) note_process(origin, line);
  if ((!is_record && is_advice(line, origin)) || !is_entry || !is_chosen(origin)) return;
  Entry* entry = add(line, std::move(match), severity, origin);
  if (entry != nullptr) entry->steps_before = scan_.steps.back();
  if (entry != nullptr && !is_record) note_error(*entry, severity, line, exception);
}

std::optional<TracebackReader::Exception> Scanner::follow_traceback(std::string_view line) {
  std::optional<int64_t> rank = take_launcher_labels(line);
  if (!rank) rank = file_rank_;
  const bool may_name_line = line.starts_with("At line ");
  if (open_tracebacks_ == 0 && !may_name_line && !TracebackReader::may_start(line)) {
    plain_lines_ += line.empty() || line[0] == ' ' ? 0 : 1;
    return std::nullopt;
  }
  if (writers_.size() >= kMostNames) return std::nullopt;
  Writer& writer = writers_[rank];
  if (may_name_line) writer.frame = find_fortran_site(line);
  open_tracebacks_ -= writer.traceback.is_open() ? 1 : 0;
  std::optional<TracebackReader::Exception> exception = writer.traceback.read(line);
  open_tracebacks_ += writer.traceback.is_open() ? 1 : 0;
  return exception;
}

void Scanner::note_error(Entry& entry, Severity severity, std::string_view line,
                         const std::optional<TracebackReader::Exception>& exception) {
  constexpr size_t kMostRemembered = 64;
  Writer& writer = writers_[entry.rank];
  if (!entry.is_final && (exception || is_last_words(line))) {
    entry.is_final = true;
    entry.line = line_number_;
    entry.text = shortened(trim(line), kLongestKept);
    entry.frame =
        exception ? exception->site : std::exchange(writer.frame, {}).value_or(job::Site());
  }
  // The traceback of a chain's first exception starts where it was caught, perhaps in a library.
  if (exception && exception->is_chained && !writer.errors.empty()) {
    job::Site& first = scan_.entries[writer.errors.back().entry].frame;
    if (!first.is_known()) first = exception->site;
  }
  if (exception && !exception->is_chained) {
    supersede(writer, entry, exception->is_inner, entry.rank.has_value());
    if (entry.rank)
      supersede(writers_[std::nullopt], entry, exception->is_inner && exception->rank, false);
  }
  if (entry.rule->is_fatal() || entry.rule->role == Role::root) return;
  writer.errors.push_back({static_cast<size_t>(&entry - scan_.entries.data()),
                           severity == Severity::exception, plain_lines_, exception.has_value()});
  if (writer.errors.size() > kMostRemembered) writer.errors.pop_front();
}

// A process that raises an exception has handled those before. Lines without a rank may be of
// several processes, so there a traceback is superseded only if the job went on in between.
void Scanner::supersede(Writer& writer, const Entry& later, bool is_inner, bool is_same_process) {
  const bool is_own_error = later.rule->role >= Role::exception;
  std::erase_if(writer.errors, [&](const Writer::Error& error) {
    Entry& earlier = scan_.entries[error.entry];
    const bool has_gone_on = plain_lines_ > error.plain_lines;
    const bool is_wrapper = is_inner && &error == &writer.errors.back();
    const bool was_only_logged = error.is_exception && !earlier.is_final;
    // Where PyTorch labels the uncaught exceptions, one without a label was caught.
    const bool was_outlived = has_gone_on && (!later.rank || error.is_traceback);
    const bool is_handled = is_same_process ? error.is_exception && (is_own_error || has_gone_on)
                                            : is_own_error && (was_only_logged || was_outlived);
    earlier.is_superseded =
        &earlier != &later && (is_wrapper || is_handled) &&
        (earlier.rule->role >= Role::exception || earlier.rule->role == Role::unknown);
    return earlier.is_superseded;
  });
}

void Scanner::note_process(const Origin& origin, std::string_view line) {
  if (!origin.rank || scan_.ranks.size() + scan_.processes.size() >= kMostNames) return;
  scan_.ranks.insert(*origin.rank);
  if (line.find("anks") != std::string_view::npos || line.find("orld") != std::string_view::npos) {
    scan_.job_size = std::max(scan_.job_size, find_job_size(line).value_or(0));
  }
  if (origin.pid) scan_.processes.try_emplace({scan_.files.size() - 1, *origin.pid}, origin);
}

Entry* Scanner::add(std::string_view line, Match match, Severity severity, const Origin& origin) {
  const bool is_known = match.rule != nullptr;
  if (!is_known) match.rule = &rule_for_unknown(severity);
  std::string_view bare = line;
  take_launcher_labels(bare);
  const std::string kind =
      is_known ? fmt::format("{} {}", static_cast<const void*>(match.rule), match.code)
               : shape_of(bare);
  const std::string key = fmt::format("{} {} {} {}", scan_.files.size(), origin.pid.value_or(-1),
                                      origin.rank.value_or(-1), kind);
  if (const auto known = numbers_.find(key); known != numbers_.end()) {
    Entry& entry = scan_.entries[known->second];
    ++entry.count;
    entry.last_line = line_number_;
    entry.is_superseded = false;
    return &entry;
  }
  const Role role = match.rule->role;
  if (scan_.entries.size() >= (role >= Role::cause    ? kMostEntries
                               : role >= Role::likely ? kMostEntries / 2
                                                      : kMostUnknown)) {
    warnings_.add("there are too many different errors to list them all");
    return nullptr;
  }
  numbers_.emplace(key, scan_.entries.size());
  Entry& entry = scan_.entries.emplace_back(
      Entry{origin, match.rule, std::move(match.code), kind, scan_.files.size() - 1, line_number_});
  // A progress bar may fill the start of the line.
  const size_t label = line.rfind("[default");
  entry.text =
      shortened(trim(line.substr(label == std::string_view::npos ? 0 : label)), kLongestKept);
  entry.count = 1;
  if (!entry.device) entry.device = find_origin(line).device;
  entry.site.complete(line);
  entry.collective = find_collective(line);
  entry.last_line = line_number_;
  return &entry;
}

bool has_log_name(std::string_view path) {
  static const RE2 kNoLog(
      R"(.*\.(json|pkl|py|sh|c|cc|h|md|so|o|bin|tmp)|core([.-](.*\d)?)?|(stackcore|coretrace).*)",
      RE2::Latin1);
  const std::string name(base_name(path));
  return record::part_of(name) == record::Part::foreign && !RE2::FullMatch(name, kNoLog);
}

std::vector<std::string> find_logs(const std::vector<std::string>& paths, Warnings& warnings) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (!is_directory(path)) files.push_back(path);
    for (const std::string& name :
         is_directory(path) ? list_files(path, warnings, ".") : std::vector<std::string>()) {
      if (has_log_name(name)) files.push_back(join_path(path, name));
    }
  }
  return files;
}

std::string root_of(const job::LogTree& tree) {
  if (std::string path = environment(tree.variable); !path.empty()) return path;
  const std::string work = environment(tree.work_variable);
  return join_path(work.empty() ? join_path(environment("HOME"), tree.name) : work, "log");
}

}  // namespace sonde::logs
