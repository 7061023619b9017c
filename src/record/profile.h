// The records of a profile file, which starts as a process file does. Header-only and signal-safe.
//
// Stacks are a tree of nodes, numbered in the order of their records. Modules and the bytes of
// Python's names are numbered in the same way. Later counts and totals replace earlier ones.
#pragma once

#include "record/format.h"

namespace sonde::record {

constexpr const char* kProfileVariable = "SONDE_PROFILE";
// Holds 1, and then the ranges of ranks.
constexpr const char* kHeapVariable = "SONDE_HEAP";
constexpr std::string_view kHeapLibraryName = "libsonde_heap.so";

enum class Clock : uint8_t {
  best = 0,
  task_clock = 1,  // perf_event's.
  monotonic = 2,
  cpu_timer = 3,  // Fires no more often than the kernel's tick.
  snapshots = 4,  // From outside, and never in a file.
};

// In kProfileVariable: these numbers, and then the first and last of each range of ranks, with
// blanks between.
struct ProfileSettings {
  int64_t period_ns = 1'000'000;
  Clock clock = Clock::best;
  bool wall = false;
  int64_t start_ns = 0;  // Both on the wall clock.
  int64_t end_ns = INT64_MAX;
};

struct ProfileTotals {
  static constexpr Type kType = Type::profile_totals;
  int64_t period_ns = 0;  // What one sample stands for.
  uint64_t lost = 0;      // Periods for which there is no stack.
  // Of running threads: how many stacks were taken, and for how many periods they stand.
  uint64_t taken = 0;
  uint64_t running = 0;
  Clock clock = Clock::best;
  uint8_t wall = 0;
  std::array<uint8_t, 6> reserved = {};
};

constexpr uint32_t kNoParent = ~uint32_t{0};

// In place of a module's number.
constexpr int32_t kNoModule = -1;
constexpr int32_t kPythonSite = -2;  // The address is where its line, function and file are.
constexpr int32_t kRoot = -3;        // The address is how the unwind ended, and above that a tag.
constexpr int32_t kPythonMethod =
    -4;  // As kPythonSite, and then its first line and qualified name.

// The tag of a stack of `sonde run --profile`.
enum Tag : uint64_t {
  kSampled = 1,
  kMainThread = 2,
  kBlocked = 4,
  kCollecting = 8,  // In Python's garbage collector.
  kAwaitsGil = 16,
  kLabelled =
      32,  // It has the others. From bit 8 on is where its thread's name is, among Python's.
};

// In a profile, the time that it covers. In its file of slices, this opens one, and the counts that
// follow are what was added in that time.
struct ProfileSpan {
  static constexpr Type kType = Type::profile_span;
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
};

// Type::profile_nodes is an array of these.
struct ProfileNode {
  uint64_t address = 0;  // One past a byte of the instruction, as a return address is.
  uint32_t parent = kNoParent;
  int32_t module = kNoModule;
};

// Type::profile_counts and Type::heap_peaks are arrays of these.
struct ProfileCount {
  uint64_t node = 0;
  uint64_t samples = 0;
};

// A process that has never held this much writes no heap profile, unless it is the job's first.
constexpr int64_t kSmallestHeap = int64_t{8} << 20;

// A heap profile has this in place of ProfileTotals. Its counts are the bytes that each stack holds
// now, and Type::heap_peaks has those that it held when their sum was highest.
struct HeapTotals {
  static constexpr Type kType = Type::heap_totals;
  // Of the sum of the counts, in square KiB.
  uint64_t variance = 0;
  uint64_t peak_variance = 0;
  // The resident set in bytes, as the kernel counts it.
  uint64_t resident = 0;
  uint64_t peak_resident = 0;
  uint64_t lost = 0;                // Samples for which there was no room.
  uint8_t has_other_allocator = 0;  // Its malloc is not libc's.
  std::array<uint8_t, 7> reserved = {};
};

// The root of a heap profile's blocks whose stack was not taken.
constexpr uint64_t kNoStack = static_cast<uint64_t>(End::no_answer);

}  // namespace sonde::record
