// Where a job's time went, or who holds its memory: one tree of stacks, and each member's samples
// in it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "record/profile.h"
#include "symbols/search.h"

namespace sonde::profile {

using Binary = symbols::Identity;

struct Function {
  std::string name;
  std::string symbol;  // As the linker knows it.
  std::string module;
  std::string file;
  uint64_t address = 0;  // At link time; 0 if it is only ever inlined.
  bool is_python = false;

  // Without its file, or its parameters.
  std::string_view plain_name() const {
    const std::string_view whole = name;
    return whole.substr(0, is_python ? whole.rfind(" (") : whole.find('(', 1));
  }
};

struct Line {
  uint32_t function = 0;
  std::string file;
  uint32_t number = 0;
};

// A place in the code.
struct Site {
  int32_t binary = -1;
  uint64_t address = 0;     // At link time, of a byte of the instruction.
  std::vector<Line> lines;  // Innermost first: each but the last was inlined into the next.
};

// Parents come before their children. Node 0 is the root, and has no site.
struct Node {
  uint32_t parent = 0;
  uint32_t site = 0;
};

// In a profile of memory, `count` and `seconds` are both bytes; so are the sums of either.
struct Sample {
  uint32_t node = 0;
  uint64_t count = 0;
  double seconds = 0;
  uint8_t tags = 0;        // record::Tag's.
  bool is_childs = false;  // Of a process that the rank has started.
  bool is_complete = false;
};

// A rank with its children; or, where there are no ranks, the whole job.
struct Member {
  std::optional<int64_t> rank;
  std::vector<Sample> samples;
  std::vector<Sample> waits;  // Of its main threads, apart from the samples of a CPU profile.

  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (const Sample& sample : samples) visit(sample);
    for (const Sample& sample : waits) visit(sample);
  }
};

struct Totals {
  uint64_t samples = 0;
  uint64_t complete = 0;  // Those whose stack reaches its thread's start.
  uint64_t lost = 0;
  uint64_t taken = 0;
  double seconds = 0;
  double running_seconds = 0;
  double idle_seconds = 0;  // Of helpers, which are left out of the rest.

  void remove(const Sample& sample) {
    samples -= sample.count;
    complete -= sample.is_complete ? sample.count : 0;
    seconds -= sample.seconds;
  }
};

enum class Moment : uint8_t { peak, end };

// Sums over the processes, each at its own moment.
struct Memory {
  Moment moment = Moment::peak;
  size_t processes = 0;
  double variance = 0;    // Of the bytes held, from sampling.
  uint64_t resident = 0;  // In bytes, as the kernel counts them.
  bool has_other_allocator = false;
};

struct Profile {
  std::string program;
  std::optional<Memory> memory;  // Absent in a profile of time.
  bool wall = false;
  std::vector<record::Clock> clocks;
  int64_t period_ns = 0;
  int64_t begin_ns = 0;  // On the wall clock; both 0 if the files do not say.
  int64_t end_ns = 0;
  Totals totals;

  std::vector<Binary> binaries;
  std::vector<Function> functions;
  std::vector<Site> sites;
  std::vector<Node> nodes = std::vector<Node>(1);
  std::vector<Member> members;

  // How many stacks were taken of each second that a thread ran.
  double achieved_rate() const {
    return totals.running_seconds > 0 ? static_cast<double>(totals.taken) / totals.running_seconds
                                      : 0;
  }
};

}  // namespace sonde::profile
