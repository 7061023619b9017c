// How the last run in the logs ended, and which of its errors it did not get over.
#pragma once

#include "logs/scan.h"

namespace sonde::logs {

enum class Ending : uint8_t { completed, failed, cancelled, unfinished };
constexpr std::string_view kEndingNames[] = {"completed", "failed", "cancelled", "unfinished"};

// What records other than the logs show.
enum class Recorded : uint8_t { nothing, failure, lone_exit };

// What became of an event.
enum class Fate : uint8_t {
  live,      // It may have caused the ending.
  distant,   // It ended a process, but the job worked on for long before it failed.
  outlived,  // The job went on.
  handled,   // A later exception of its process shows that, or it only passes another on.
  effect,    // It followed the order to stop.
  usual,     // The good run printed it too.
  earlier,   // It is of an earlier run.
};

struct Relevance {
  Fate fate = Fate::live;
  // The lines of work and warnings between it and the nearest proof of failure, or the end.
  int64_t distance = 0;
  int64_t later_steps = 0;     // Up to the end.
  bool follows_proof = false;  // The failure had shown before it.
  bool is_buffered = false;    // It was outlived by no more than a buffer of output.
};

struct Aftermath {
  std::vector<Relevance> events;
  std::vector<size_t> last_runs;  // Of each file: where its last run starts among `runs`.
  bool has_exited = false;        // Records show that its one process exited with a failure.
  bool has_proof = false;         // Of a failure or a stop.
  std::optional<std::pair<size_t, int64_t>> success;  // The file and line that say so, at its end.
};

// A failure of the process itself, and not a launcher's news or another process's effect.
bool is_own_failure(const Event& event);
bool is_timeout(const Event& event);
bool may_be_same_process(const Event& a, const Event& b);

Aftermath find_aftermath(const Scan& scan, Recorded recorded);

}  // namespace sonde::logs
