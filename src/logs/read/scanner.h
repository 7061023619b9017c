// Reads logs of any size into a bounded set of entries.
#pragma once

#include <array>
#include <deque>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "job/runtimes.h"
#include "logs/read/line.h"
#include "logs/read/traceback.h"
#include "logs/rules.h"

namespace sonde::logs {

struct Filter {
  std::set<int64_t> pids;
  std::optional<Level> level;  // The lowest.
  std::vector<std::string> modules;
  std::optional<int64_t> since_ns;
  std::optional<int64_t> until_ns;
};

// One kind of message from one process: its first occurrence, and how many there were.
struct Entry : Origin {
  const Rule* rule = nullptr;
  std::string code;
  std::string kind;  // The same for entries that are folded together.
  size_t file = 0;
  int64_t line = 0;
  std::string text;
  int64_t count = 0;
  FaultSite site;
  std::optional<Collective> collective;

  int64_t last_line = 0;
  job::Site frame;        // Where the user's code raised it.
  bool is_final = false;  // It is of a sort that ends a process, such as a traceback's last line.
  int64_t steps_before = 0;    // The file's lines of progress up to its last occurrence.
  bool is_superseded = false;  // Its writer went on to raise another exception.
};

struct Scan {
  std::vector<std::string> files;
  std::vector<Entry> entries;  // In the order of reading.
  int64_t lines = 0;
  std::vector<int64_t>
      steps;  // Of each file: lines that tell of progress, from its first error on.
  std::map<std::string, std::array<int64_t, 5>, std::less<>>
      counts;  // Of plog records, by module and level.

  std::set<int64_t> ranks;
  int64_t job_size = 0;
  // By file and pid.
  std::map<std::pair<size_t, int64_t>, Origin> processes;
};

class Scanner {
 public:
  Scanner(const Rules& rules, Filter filter, Warnings& warnings)
      : rules_(rules), filter_(std::move(filter)), warnings_(warnings) {}

  // Plain or gzip; "-" is stdin. Throws Error.
  void read_file(const std::string& path);
  void read_text(const std::string& name, std::string_view text);

  Scan finish() { return std::move(scan_); }

 private:
  void begin_file(const std::string& path);
  size_t read_lines(std::string_view text, bool is_end);
  bool read_ordinary_record(std::string_view line);
  void read_line(std::string_view line);
  void read_console_line(std::string_view line);
  bool enter_record(const PlogHead& head);
  int64_t& counter_of(const PlogHead& head);
  bool is_chosen(const Origin& origin) const;
  bool is_advice(std::string_view line, const Origin& origin);
  void note_process(const Origin& origin, std::string_view line);
  Entry* add(std::string_view line, Match match, Severity severity, const Origin& origin);

  // What one rank has printed in this file, or what has no rank.
  struct Writer {
    struct Error {
      size_t entry = 0;
      bool is_exception = false;
      int64_t plain_lines = 0;  // Before it.
      bool is_traceback = false;
    };
    TracebackReader traceback;
    std::deque<Error> errors;        // The latest that are not superseded.
    std::optional<job::Site> frame;  // Of an error that the next line states.
  };
  std::optional<TracebackReader::Exception> follow_traceback(std::string_view line);
  void note_error(Entry& entry, Severity severity, std::string_view line,
                  const std::optional<TracebackReader::Exception>& exception);
  void supersede(Writer& writer, const Entry& later, bool is_inner, bool is_same_process);

  const Rules& rules_;
  Filter filter_;
  Warnings& warnings_;
  Scan scan_;
  std::unordered_map<std::string, size_t> numbers_;

  // By a hash of "[LEVEL] MODULE", for records that the filter lets through.
  struct Counted {
    std::string start;
    int64_t* counter = nullptr;
  };
  std::array<Counted, 509> counted_;

  // Of the file that is being read.
  int64_t line_number_ = 0;
  std::optional<int64_t> file_rank_;
  bool is_in_chosen_record_ = true;
  std::set<std::optional<int64_t>> ranks_in_advice_;
  std::map<std::optional<int64_t>, Writer> writers_;
  int64_t open_tracebacks_ = 0;
  int64_t plain_lines_ = 0;  // Those that are neither errors nor parts of a traceback.
};

// Whether a file that was found in a folder may be a log, by its name.
bool has_log_name(std::string_view path);

// The files to read below each path. sonde's own records and dumps are no logs.
std::vector<std::string> find_logs(const std::vector<std::string>& paths, Warnings& warnings);

// Where a runtime writes its logs, by its variables.
std::string root_of(const job::LogTree& tree);

}  // namespace sonde::logs
