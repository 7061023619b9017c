// The parts of a summary that explain its totals. Times are in nanoseconds.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace sonde::trace {

// Why a device had no work. The first six are in the order of Chore.
enum class IdleCause : uint8_t {
  data_loader,
  garbage_collection,
  compiling,
  allocation,
  host_communication,
  synchronization,  // The host had waited for the device, and then launched late.
  launching,        // The host launches more slowly than the device works.
  host,             // It did something else for a long time.
  between_kernels,  // The next was launched already, in these two.
  other_stream,
  unknown
};
constexpr std::string_view kIdleCauseNames[] = {
    "data-loader",        "garbage-collection", "compiling", "allocation",
    "host-communication", "synchronization",    "launching", "host",
    "between-kernels",    "other-stream",       "unknown"};
using IdleTimes = std::array<int64_t, std::size(kIdleCauseNames)>;

// All of one type and size. Times are the sums over ranks.
struct CollectiveTotal {
  std::string type;
  std::optional<int64_t> bytes;
  int64_t calls = 0;
  int64_t ranks = 0;
  int64_t total = 0;
  std::optional<int64_t> waiting;  // Absent if nothing tells it from the transfer.
  std::optional<double> gb_per_s;
};

// How one rank's device, or its process under Gloo, fared in collectives.
struct Member {
  std::string name;
  std::optional<int64_t> rank;
  int64_t waiting = 0;
  int64_t waiting_for_absent = 0;  // Of that.
  int64_t late = 0;                // How often it came last, and kept the others waiting.
  int64_t delay = 0;               // By how much in all.
  std::string activity;            // What it did before the longest of those.
  int64_t clock_offset = 0;        // Against the first member's.
};

// Times are the means of the devices.
struct StepUsage {
  int64_t number = 0;
  int64_t duration = 0;
  int64_t compute = 0;
  int64_t communication = 0;  // With no computing beside it.
  int64_t idle = 0;
  std::optional<int64_t> straggler;
  bool stands_out = false;
  int64_t at = 0;  // Its earliest start, from the whole trace's.
};

// The device time of what was launched inside an operator or a range.
struct LaunchedTotal {
  std::string name;
  std::string shapes;
  int64_t calls = 0;
  int64_t time = 0;
  std::optional<double> flop_per_s;
};

// The chain of work, back from the last, in which each part had to wait for the one before.
struct CriticalPath {
  struct Part {
    std::string name;
    int64_t time = 0;
  };

  int64_t compute = 0;
  int64_t communication = 0;
  int64_t copying = 0;
  int64_t host = 0;
  int64_t between = 0;      // From one piece of a device's work to the next.
  std::vector<Part> work;   // The longest first.
  std::vector<Part> ranks;  // By the titles of their devices.
};

// Where on the timeline a finding can be seen: a stretch of time, or the events of a name.
struct Example {
  int64_t at = 0;  // From the whole trace's start.
  int64_t duration = 0;
  std::optional<uint64_t> event;
  std::string name;
};

struct Opportunity {
  std::string kind;
  int64_t saving = 0;  // At most, for each device.
  std::string text;
  std::string advice;
  std::optional<int64_t> rank;
  Example example;
};

}  // namespace sonde::trace
