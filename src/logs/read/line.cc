#include "logs/read/line.h"

#include <re2/set.h>

#include <algorithm>
#include <deque>

#include "base/launcher_label.h"
#include "base/text.h"
#include "logs/read/fields.h"
#include "logs/read/pattern.h"

namespace sonde::logs {
namespace {

#define LEVEL "(?P<level>TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|CRITICAL|FATAL|SEVERE)"
#define CLOCK R"(\d\d?:\d\d:\d\d(?:[.,:]\d+)*)"
#define MONTH "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"

enum class Maker : uint8_t {
  launcher,  // It stands before every line of a process.
  logger,
  system,
  field,  // It is a prefix only after a logger's.
};

struct Prefix {
  Maker maker;
  const char* pattern;
};

// The first that fits is taken. The groups are level, date, day (without a year), host, pid and
// rank.
constexpr Prefix kPrefixes[] = {
    // glog, as PyTorch, TensorFlow and XLA write it.
    {Maker::logger,
     R"(\[?(?P<level>[IWEF])(?P<day>\d{3,8} \d\d:\d\d:[\d.]+)(?: +\d+)? \S+:\d+\] ?)"},
    {Maker::logger, R"(\[?(?P<level>[IWEF]) \S+:\d+\] ?)"},
    // syslog, journald and dmesg.
    {Maker::system, MONTH R"( +\d+ )" CLOCK R"( (?P<host>[\w.-]+) [\w.-]+(?:\[\d+\])?: )"},
    {Maker::system, R"(\[ *\d+\.\d{6}\] )"},
    // Times.
    {Maker::logger, R"(\[?(?P<date>\d{4}[-/]\d\d[-/]\d\d[-T _])" CLOCK
                    R"()(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?\]?:? ?)"},
    {Maker::logger, R"(\[?\d\d[-/]\d\d(?:[-/]\d{2,4})? )" CLOCK R"((?: [AP]M)?\]?:? ?)"},
    {Maker::logger, R"(\[(?:\w{3} )?)" MONTH R"( +\d+ (?:\d{4} )?)" CLOCK R"([ \w]{0,10}\]:? ?)"},
    {Maker::logger, R"(\[)" CLOCK R"(\]:? ?|)" CLOCK R"(:? |\d+\.\d{3}s: )"},
    {Maker::logger, MONTH R"( +\d+ )" CLOCK " "},
    {Maker::field, "std(?:out|err) [FP] "},  // Kubernetes' own files.
    // Levels. A bare "ERROR:" stays, as it is often a part of the message.
    {Maker::logger, R"(\[ *(?i:)" LEVEL R"() *(?:\|[^\]]*)?\]:? ?)"},
    {Maker::logger, LEVEL R"((?: +[-|] |:[\w.]+:| +\d\d-\d\d )" CLOCK R"( ?))"},
    // The place in the logger's source.
    {Maker::field, R"(\[[\w/.-]+\.(?:cc?|cpp|cu|h|py|go):\d+[\w:]*\] ?)"},
    // Open MPI and UCX, NCCL, and PETSc.
    {Maker::logger, R"(\[(?P<host>[A-Za-z][\w.-]*[\w-]):0*(?P<pid>[1-9]\d{1,8}) *(?::\d+)*\] )"},
    {Maker::logger, R"((?P<host>[\w.-]+):(?P<pid>\d{1,9}):\d+ \[-?\d+\] )"},
    {Maker::logger, R"(PETSC (?P<level>ERROR): ?)"},
    // Ray and vLLM, kubectl, pdsh, and Docker Compose.
    {Maker::launcher,
     R"(\((?:[^\s()]+ )?(?:rank=(?P<rank>\d{1,7}) )?pid=(?P<pid>\d{1,9})(?:, ip=(?P<host>[\d.]+))?\) ?)"},
    {Maker::launcher, R"(\[pod/(?P<host>[\w.-]+)/[\w.-]+\] )"},
    {Maker::launcher,
     R"((?P<host>\d+\.\d+\.\d+\.\d+|(?:node|host|worker|gpu)\d|[a-z][\w-]*(?:\d\d|-\d)):(?: |$))"},
    {Maker::field, R"([\w.:<>-]+ +[-|] |[-|:] |>> |\S+\.py:\d+\] ?)"},
    {Maker::field, R"(\[[\w.:,/<> -]{1,60}\] ?)"},
    {Maker::launcher, R"([a-z][\w.-]* +\|(?: |$))"},
};

#undef LEVEL
#undef CLOCK
#undef MONTH

class PrefixTable {
 public:
  PrefixTable() {
    for (const Prefix& prefix : kPrefixes) {
      set_.Add(prefix.pattern, nullptr);
      each_.emplace_back(prefix.pattern);
    }
    set_.Compile();
  }

  // Those that `text` starts with, in the table's order.
  std::vector<int> find(std::string_view text) const {
    std::vector<int> found;
    set_.Match({text.data(), text.size()}, &found);
    std::ranges::sort(found);
    return found;
  }

  const RE2& operator[](int index) const { return each_[index]; }

 private:
  RE2::Set set_{RE2::Latin1, RE2::ANCHOR_START};
  std::deque<Pattern> each_;
};

class LineParser {
 public:
  LineParser(Line& line, int64_t& year) : line_(line), year_(year) {}

  void parse() {
    constexpr int kMostPrefixes = 12;
    for (int i = 0; i < kMostPrefixes && !take_record() && (take_labels() || take_prefix()); ++i) {
    }
  }

 private:
  bool take_record() {
    PlogHead head;
    if (!parse_plog_head(line_.message, head)) return false;
    line_.record = head;
    line_.level = head.level;
    line_.origin.pid = head.pid;
    line_.origin.time_ns = parse_time(head.rest);
    line_.message = head.rest.substr(std::min(head.rest.find(' '), head.rest.size() - 1) + 1);
    return true;
  }

  // After a logger's level, a number in brackets is a pid or a thread.
  bool take_labels() {
    std::string_view rest = line_.message;
    const std::optional<int64_t> rank = take_launcher_labels(rest);
    const std::string_view labels = line_.message.substr(0, line_.message.size() - rest.size());
    const bool is_global = labels.find("[rank") != std::string_view::npos;
    // R numbers its values, and Julia and C++ libraries their frames.
    const bool is_index =
        (labels.ends_with("] ") && (labels[0] == ' ' || (rank == 1 && rest.starts_with('"'))));
    const bool is_field =
        line_.level || (has_logger_ && labels.starts_with('[') && labels.find(':') == labels.npos);
    if (!rank || (!is_global && (is_index || is_field))) return false;
    line_.message = rest;
    line_.label = line_.origin.rank = rank;
    line_.has_global_label |= is_global;
    line_.writer += labels.substr(0, labels.find_last_not_of(' ') + 1);
    return true;
  }

  bool take_prefix() {
    static const PrefixTable table;
    for (const int index : table.find(line_.message)) {
      const Maker maker = kPrefixes[index].maker;
      if (maker == Maker::field && (!has_logger_ || is_part_of_message())) continue;
      if (maker == Maker::launcher && line_.level) continue;
      std::array<re2::StringPiece, 4> groups;
      const RE2& pattern = table[index];
      pattern.Match({line_.message.data(), line_.message.size()}, 0, line_.message.size(),
                    RE2::ANCHOR_START, groups.data(), 1 + pattern.NumberOfCapturingGroups());
      for (const auto& [name, number] : pattern.NamedCapturingGroups()) {
        if (!groups[number].empty()) note(name, {groups[number].data(), groups[number].size()});
      }
      if (maker == Maker::launcher) note_writer(line_.message.substr(0, groups[0].size()));
      has_logger_ |= maker == Maker::logger;
      line_.is_from_system |= maker == Maker::system;
      line_.message.remove_prefix(groups[0].size());
      return true;
    }
    return false;
  }

  // What rules and ranks are read from.
  bool is_part_of_message() const {
    static const Pattern kKept(R"(^\[(?i:rank|pg |assert|abort|errno))");
    return kKept.find(line_.message);
  }

  void note_writer(std::string_view label) {
    static const Pattern kWorker(R"(^\(\w*Worker_?[A-Z]{2}(\d{1,7}))");
    line_.writer += trim(label);
    if (!line_.origin.rank) line_.origin.rank = kWorker.find_number(label);
  }

  void note(std::string_view group, std::string_view value) {
    if (group == "level") note_level(value);
    if (group == "host") line_.origin.host = value;
    if (group == "pid") line_.origin.pid = parse_integer(value);
    if (group == "rank" && !line_.origin.rank) line_.origin.rank = parse_integer(value);
    if (group == "day") note_day(value);
    if (group != "date") return;
    line_.origin.time_ns = parse_time(value);
    if (line_.origin.time_ns) year_ = parse_integer(value.substr(0, 4)).value_or(year_);
  }

  void note_level(std::string_view name) {
    const char initial = static_cast<char>(std::toupper(name[0]));
    line_.is_fatal = initial == 'F';
    line_.level = initial == 'W'                                        ? Level::warning
                  : std::string_view("ECFS").find(initial) != name.npos ? Level::error
                                                                        : Level::info;
  }

  // "0311 10:00:00.5", "311 10:00:00.5" or "20260311 10:00:00.5".
  void note_day(std::string_view text) {
    const int64_t day = take_integer(text).value_or(0);
    const bool has_year = day >= 10000;
    line_.origin.time_ns = parse_time(fmt::format("{}-{}-{}{}", has_year ? day / 10000 : year_,
                                                  day / 100 % 100, day % 100, text));
    line_.origin.has_guessed_year = !has_year;
  }

  Line& line_;
  int64_t& year_;
  bool has_logger_ = false;
};

// A progress bar leaves its line open, and the next writer goes on in it.
size_t bar_size(std::string_view text, bool& is_full) {
  static const Pattern kBar(
      R"(^(.*(?:\b(\d+)%\|[^|]*\| *[\d.]+[a-zA-Z]*/[\d.]+[a-zA-Z]*|\b\d+it) \[[\d:]+[<,][^\]]*\]))");
  re2::StringPiece bar;
  std::string percent;
  if (text.find("%|") == text.npos && text.find("it [") == text.npos) return 0;
  if (!kBar.find(text, &bar, &percent)) return 0;
  is_full = percent == "100";
  return bar.size();
}

// Where a writer's own start stands in the middle of a line that another left open.
size_t glued_start(std::string_view text) {
  static const Pattern kStart(
      R"(^(.*?[^\s:\]])(?:\[(?:rank|default)\d+\]:|(?:srun|slurmstepd(?:-[\w.-]+)?): (?:error|Job step)|Traceback \(most recent call last\):$))");
  re2::StringPiece before;
  return kStart.find(text) && kStart.find(text, &before) ? before.size() : 0;
}

}  // namespace

Line parse_line(std::string_view text, int64_t& year) {
  Line line;
  const size_t bar = bar_size(text, line.has_full_bar);
  line.has_bar = bar > 0;
  if (std::string_view rest = text; line.has_bar) line.label = take_launcher_labels(rest);
  text.remove_prefix(bar);
  if (line.has_bar) text = trim(text);
  line.text = line.message = text.substr(glued_start(text));
  LineParser(line, year).parse();
  return line;
}

}  // namespace sonde::logs
