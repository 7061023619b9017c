// A timeline: processes have tracks, a track has lanes, and a lane has events in the order of time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/reported.h"

namespace sonde::trace {

enum class Kind : uint8_t { other, api, kernel, copy, range, instant, counter, core };
constexpr std::string_view kKindNames[] = {"other", "api",     "kernel",  "copy",
                                           "range", "instant", "counter", "core"};

// Only events that are `done` have a measured duration.
enum class State : uint8_t { done, unfinished, unflushed, failed, untimed };
constexpr std::string_view kStateNames[] = {"done", "unfinished", "unflushed", "failed", "untimed"};

// A reader gives a slice whole, or as a begin and an end. A flow links the slice that encloses it.
enum class Phase : uint8_t { whole, begin, end, flow };

// Times are clamped to plus or minus this, so that their differences do not overflow.
constexpr int64_t kLatest = 4'000'000'000'000'000'000;

struct Event {
  int64_t start = 0;
  int64_t duration = 0;
  int64_t value = -1;  // A call's CPU time, a copy's bytes or a counter's bits; -1 if not known.
  uint64_t link = 0;   // The same for a call and what it launched; 0 for none.
  uint64_t args = 0;   // The offset of its JSON object in the store; 0 for none.
  uint32_t label = 0;
  State state = State::done;
  Phase phase = Phase::whole;

  int64_t end() const { return start + duration; }
};

struct Label {
  std::string name;
  std::string category;
  Kind kind = Kind::other;
};

// What makes a device busy. Ascend's tools leave copies out, and rounded times cannot tell.
enum class Usage : uint8_t { all_work, kernels, unknown };

// A process of the host, or a device as one process used it.
struct Process {
  std::string group;  // The same for a process and its devices.
  std::string pid;
  std::string name;
  std::optional<int64_t> rank;
  bool is_device = false;
  Usage usage = Usage::all_work;

  // "rank 3: python (4711)"
  std::string title() const;
};

struct Lane {
  uint64_t first = 0;
  uint64_t last = 0;  // Exclusive.
};

struct Track {
  uint32_t process = 0;
  std::string tid;
  std::string name;
  bool is_counter = false;
  std::vector<Lane> lanes;  // The outermost slices are in the first.

  std::string title() const { return name.empty() ? "thread " + tid : name; }
};

struct Catalog {
  std::vector<Label> labels;
  std::vector<Process> processes;
  std::vector<Track> tracks;
  std::vector<std::string> warnings;
  int64_t start = 0;
  int64_t end = 0;
  // Of the whole trace, of which only a part may be loaded.
  int64_t whole_start = 0;
  int64_t whole_end = 0;
  Reported reported;
};

// A range of time, in nanoseconds from the trace's start.
struct Period {
  int64_t from = 0;
  int64_t to = 2 * kLatest;

  bool operator==(const Period&) const = default;
};

constexpr bool is_device_work(Kind kind) { return kind == Kind::kernel || kind == Kind::copy; }

// "host to device" and the like, from a copy's name; empty if unknown.
std::string_view direction_of(std::string_view name);

// Saturating addition.
inline void accumulate(int64_t& sum, int64_t value) {
  if (__builtin_add_overflow(sum, value, &sum)) sum = INT64_MAX;
}

}  // namespace sonde::trace
