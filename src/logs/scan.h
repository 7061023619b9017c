// What is kept of logs of any size: their events, and how much work came between them.
#pragma once

#include <array>
#include <map>
#include <set>

#include "base/archive.h"
#include "job/finding.h"
#include "logs/rules/rule.h"

namespace sonde::logs {

// Whatever of these a line has.
struct Origin {
  std::optional<int64_t> rank;
  std::optional<int64_t> pid;
  std::optional<int64_t> device;
  std::optional<int64_t> time_ns;
  std::string host;
  bool has_guessed_year = false;  // glog's times have none.
  bool has_group_rank = false;    // It is from "[Rank 2]", which counts within a process group.
};

// What a fault's lines say of its place on a device.
struct FaultSite {
  std::string kernel;
  std::optional<int64_t> core;
  std::optional<int64_t> block;
  std::optional<int64_t> offset;  // From the kernel's start.
  std::string reason;

  // Takes what it lacks from another site.
  void complete(const FaultSite& other);
};

// Where the line is a collective's timeout: how far its rank had come.
struct Collective {
  std::string group;  // Empty if the line names none.
  int64_t number = 0;
};

// How a line's wording sounds.
enum class Severity : uint8_t {
  plain,
  warning,
  hint,       // "too large", "must be"
  complaint,  // "cannot", "not found"
  error,
  fatal
};

// So many steps after an error show that the job went on.
constexpr int64_t kTellingSteps = 3;

// Counts from the start of a file. The lines of errors count as none of these.
struct Progress {
  int64_t lines = 0;  // Ordinary ones, steps included.
  int64_t steps = 0;
  int64_t warnings = 0;

  Progress operator-(const Progress& earlier) const {
    return {lines - earlier.lines, steps - earlier.steps, warnings - earlier.warnings};
  }
};

// One message of one process, over however many lines, and how often it came.
struct Event : Origin {
  const Rule* rule = nullptr;
  std::string code;
  std::string kind;  // The same for events that are folded together.
  Severity severity = Severity::plain;
  int64_t count = 1;

  size_t file = 0;
  size_t run = 0;
  int64_t first_line = 0;
  int64_t line = 0;       // The telling one.
  int64_t last_line = 0;  // The telling line of its last occurrence.
  std::string text;       // Of the telling line.
  std::string message;    // Its lines joined, without prefixes.
  uint64_t shape = 0;     // Of the telling line.

  Progress progress;       // At its last occurrence.
  int64_t rank_steps = 0;  // The same, of its rank alone.

  job::Site frame;     // Where the user's code raised it.
  std::string script;  // Of a traceback's outermost frame.
  std::string led_to;  // The last exception of its chain.
  FaultSite site;
  std::optional<Collective> collective;

  bool is_final = false;  // It is of a sort that ends a process, such as an uncaught exception.
  bool is_exception = false;
  bool is_traceback = false;
  bool is_relayed = false;     // It is a worker's, and says nothing of how its parent went on.
  bool is_vague = false;       // It says that something failed, and not what.
  bool is_info = false;        // It is plain, and its level or its counter makes it a status line.
  bool is_superseded = false;  // It was handled or ignored, or another of its chain tells more.
  bool is_routine = false;     // The job had printed it before, and gone on.
  bool is_unique = false;      // No other rank printed its like.
  bool is_in_baseline = false;
  bool follows_success = false;

  Role role() const { return rule->role; }
};

// A line that says that the work is done.
struct Success {
  int64_t line = 0;  // 0 if there is none.
  Progress progress;
};

// One of the runs that were appended to a file.
struct Run {
  int64_t first_line = 1;
  Progress start;
  bool is_certain = true;  // Otherwise its start may be another process's of the run before.
  bool has_banner = false;
  Success success;      // The last in any words, which may be a script's.
  Success own_success;  // The last in words that a program prints only at its proper end.
};

struct LogFile {
  std::string name;
  std::vector<Run> runs{1};
  Progress end;
  int64_t last_line = 0;
  // By rank; empty unless a launcher labels most steps.
  std::map<int64_t, int64_t> rank_steps;
  std::optional<File> times;  // What `sonde run --log` keeps beside it.
};

struct Scan {
  std::vector<LogFile> files;
  std::vector<Event> events;  // In the order of reading.
  int64_t lines = 0;
  // Of plog records, by module and level.
  std::map<std::string, std::array<int64_t, 5>, std::less<>> counts;

  std::set<int64_t> ranks;
  int64_t job_size = 0;
  bool has_global_labels = false;  // Some line starts with "[rank3]:".
  // By file and pid.
  std::map<std::pair<size_t, int64_t>, Origin> processes;
};

struct Filter {
  std::set<int64_t> pids;
  std::optional<Level> level;  // The lowest.
  std::vector<std::string> modules;
  std::optional<int64_t> since_ns;
  std::optional<int64_t> until_ns;

  bool depends_on_origin() const { return !pids.empty() || since_ns || until_ns; }
  bool admits(const Origin& origin) const {
    return (pids.empty() || !origin.pid || pids.contains(*origin.pid)) &&
           (!origin.time_ns ||
            (origin.time_ns >= since_ns && origin.time_ns <= until_ns.value_or(INT64_MAX)));
  }
};

}  // namespace sonde::logs
