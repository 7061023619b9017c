// Processes and their stacks, whichever file or tool they came from.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/interval_map.h"
#include "base/maps_line.h"
#include "job/runtimes.h"
#include "record/format.h"

namespace sonde::stacks {

struct Mapping : Range {
  std::optional<uint64_t> offset;
  uint8_t access = kAccessUnknown;
  bool deleted = false;
  std::string path;
};

// Why a module's frames have less than a function and a line, or should be doubted.
struct Problem {
  std::string reason;
  std::string remedy;
};

struct Module {
  std::string path;
  std::string alias;      // The loader's name for it, if the dump has another.
  std::string open_path;  // Where the very file of a live process can be opened.
  std::string root;       // Where that process's root folder is, if it is not ours.
  uint64_t start = 0;     // Of its first mapping, which is not the load bias.
  uint64_t end = 0;
  std::optional<uint64_t> bias;
  std::string build_id;
  uint64_t fingerprint = 0;
  bool deleted = false;
  std::vector<Mapping> mappings;  // Only where they are all that identifies it.
  Blob image;                     // Of the vDSO.

  // Set by the resolver.
  bool is_usable = false;
  job::Owner owner = job::Owner::package;
  int64_t modified_s = 0;
  std::shared_ptr<const Problem> problem;  // Null if there is none.
};

// A function and a place in it. Unknown parts are empty or 0.
struct Level {
  std::string function;
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t discriminator = 0;
  std::string_view language;
};

// Innermost first: each level but the last was inlined into the next.
using Levels = std::vector<Level>;

struct Frame : record::Frame {
  int32_t module = -1;
  bool is_given = false;  // Its levels are the dump's own words, not the result of a lookup.
  uint32_t serial =
      0;  // In a text dump, its index among the lines; else what tells Python's frames apart.
  std::string symbol;                    // The writer's name for it, mangled.
  std::shared_ptr<const Levels> levels;  // Never null or empty once resolved.

  // Whether the pc is the instruction itself rather than the one behind a call.
  bool is_exact() const { return (flags & (record::kInterrupted | record::kSignalReturn)) != 0; }
  uint64_t lookup_address() const { return pc - (is_exact() ? 0 : 1); }
};

struct Signal {
  int number = 0;
  std::optional<int> code;
  uint64_t address = 0;
  uint8_t access = 0;
  int64_t sender = 0;
};

struct Thread {
  std::optional<int64_t> tid;
  std::string name;
  char state = 0;
  std::string wait_channel;
  bool crashed = false;
  std::optional<Signal> signal;
  record::End end = record::End::unknown;
  record::Registers registers;
  std::vector<Frame> frames;
  // Until they are woven into `frames`. The sp of each is an address in its native frame.
  std::vector<Frame> python_frames;
  record::ThreadDetail detail;
  record::Usage usage;  // Over all the intervals between its snapshots.
};

// What became of a process after its crash signal.
enum class Aftermath : uint8_t { died, died_in_handler, handler_exited, handler_never_returned };

struct FileLock {
  int64_t holder = 0;  // 0 if it is not known.
  std::string file;
  std::string program;  // The holder's.
};

// What a `sonde run` recorded of its job.
struct Supervision {
  record::Job job;
  record::Watch watch;  // All 0 in folders of 0.1.0.
  std::string pid_space;
  std::string visible_devices;
  std::vector<record::Idle> idle;
};

struct DeviceFault;
struct Failure;
struct Values;

struct Process {
  std::string source;  // The file that it was read from.
  std::string host;
  std::optional<int64_t> pid;
  std::optional<int64_t> parent;
  record::Placement placement;
  bool has_changed_rank = false;

  // As the roster has them, once the process is enrolled.
  std::optional<int64_t> rank;
  bool inherits_rank = false;
  int64_t attempt = 0;

  std::string program;
  std::vector<std::string> command;
  uint16_t machine = 0;
  std::optional<int64_t> start_ns;  // If it has recorded that itself.
  std::optional<int64_t> time_ns;   // Of its crash or its last snapshot, if it has one.
  std::optional<int64_t> sigterm_ns;
  std::optional<int64_t> exit_ns;
  std::optional<int64_t> exit_status;
  std::string exit_source;  // The file that has its exit, or the stack of one.
  // This is only one moment of a process, beside the process itself: a failing exit, an exception,
  // or a look at it as memory ran out.
  bool is_aside = false;
  std::shared_ptr<const Failure> failure;          // Of that moment, or of its crash.
  std::shared_ptr<Values> values;                  // Of `threads`; null if none were recorded.
  std::shared_ptr<const Supervision> supervision;  // Set if this is `sonde run` itself.

  // Set if this is a GPU's core dump. Its threads are then the device's.
  std::shared_ptr<const DeviceFault> device_fault;

  std::optional<Signal> signal;
  Aftermath aftermath = Aftermath::died;
  int final_signal = 0;

  bool marks_signal_frames = false;
  std::vector<Module> modules;
  std::vector<Mapping> mappings;
  std::vector<Thread> threads;
  std::optional<record::Python> python;

  // Of a process that was looked at while it ran.
  bool is_live = false;
  bool was_terminated = false;  // The occasion was SIGTERM.
  std::vector<Thread> earlier;  // Its threads in the snapshots before the last.
  std::optional<record::Observation> observation;
  std::string why_no_stacks;
  std::shared_ptr<const FileLock> file_lock;  // The one that it waits for.
  std::optional<record::Idle> idle;

  const Thread* crashed_thread() const;
  bool has_crashed() const { return signal || crashed_thread() != nullptr; }
  bool has_stacks() const;
  // Only zombies are left of it.
  bool has_ended() const;
  // Whether it was still idle at its last snapshot.
  bool is_idle() const;
  bool is_shell() const { return job::kShells.has(base_name(program)); }
  // Of its script if it runs one, or else of its program.
  std::string_view short_name() const;

  template <typename Visit>
  void for_each_thread(const Visit& visit) {
    for (Thread& thread : threads) visit(thread);
    for (Thread& thread : earlier) visit(thread);
  }

  // Adds the modules that the mappings, which must be ascending, belong to.
  void add_modules_from_mappings();

  // The index of the module whose extent holds `address`, or -1. Modules must be ascending.
  int32_t module_at(uint64_t address) const;
};

// "rank 3 (solver, pid 4711 on node07)", with as much of that as is known.
std::string describe(const Process& process);

// A source file that was modified after this may not be what the frame's code was made from.
std::optional<int64_t> code_time_ns(const Process& process, const Frame& frame);

// "The same in 3 other processes: ranks 1-3."
std::string alike_text(std::span<const Process* const> others);

// Among ascending mappings; null if there is none.
const Mapping* mapping_at(std::span<const Mapping> mappings, uint64_t address);

Mapping to_mapping(const MapsLine& line);

// The lines of /proc/<pid>/maps that parse.
std::vector<Mapping> parse_mappings(std::string_view text);

}  // namespace sonde::stacks
