// The run folder's process files; docs/run-folder.md describes them. Header-only and signal-safe.
//
// A file is a FileHeader and then records. A record is a RecordHeader, the struct that its type
// names, and that struct's tail. Readers skip types that they do not know.
#pragma once

#include <array>
#include <cstdint>

#include "base/cursor.h"
#include "record/layout.h"
#include "record/rank.h"

namespace sonde::record {

constexpr uint32_t kVersion = 1;
constexpr const char* kFolderVariable = "SONDE_DIR";
constexpr const char* kLauncherVariable = "SONDE_PID";
constexpr std::string_view kAgentName = "libsonde_agent.so";
constexpr std::string_view kRecorderName = "libsonde_recorder.so";
constexpr std::string_view kLaunchRecorderName = "libsonde_launches.so";

// The recorder's thread in a PyTorch rank dumps the flight recorder when it is sent a signal that
// nothing else uses. Its name is this and the number of dumps that it has made.
constexpr std::string_view kDumperName = "sonde-dump-";
constexpr int kDumpSignal = 16;  // SIGSTKFLT
// The NCCL profiler plugin that the user has asked for, which sonde's loads in turn.
constexpr const char* kUsersPluginVariable = "SONDE_NCCL_PLUGIN";

struct FileHeader {
  std::array<char, 8> magic = {'s', 'o', 'n', 'd', 'e', 'r', 'e', 'c'};
  uint32_t version = kVersion;
  uint32_t reserved = 0;
};

enum class Type : uint32_t {
  process = 1,
  snapshot = 2,  // Opens a snapshot; the types up to snapshot_end belong to the last one opened.
  module = 3,
  module_image = 4,
  thread = 5,
  fault = 6,
  maps = 7,  // No struct: a piece of the text of /proc/self/maps.
  snapshot_end = 8,
  recovered = 9,
  exit = 10,
  job = 11,
  thread_detail = 12,  // This and python_frame belong to the last thread.
  python = 13,
  python_frame = 14,
  symbol = 15,
  usage = 16,
  observation = 17,
  profile_totals = 18,  // These four are in record/profile.h.
  profile_nodes = 19,
  profile_counts = 20,
  profile_names = 21,
  placement = 22,
  file_lock = 23,
  watch = 24,
  idle = 25,
  profile_span = 26,
  node_sample = 27,  // These two are in record/system.h.
  process_sample = 28,
  exception = 29,  // These four and failed_child are in record/failure.h.
  last_words = 30,
  circumstances = 31,
  memory_alarm = 32,
  frame_state = 33,  // These three are in record/values.h.
  memory = 34,
  python_variable = 35,
  failed_child = 36,
  saved_snapshot = 37,  // These two are in record/values.h.
  saved_variable = 38,
  heap_totals = 40,  // These two are in record/profile.h.
  heap_peaks = 41,
};

struct RecordHeader {
  Type type = {};
  uint32_t size = 0;
  uint32_t checksum = 0;
};

// FNV-1a, of a record's struct and tail.
constexpr uint32_t checksum(Bytes bytes) {
  uint32_t hash = 2166136261U;
  for (const uint8_t byte : bytes) hash = (hash ^ byte) * 16777619U;
  return hash;
}

// Tail: host, executable and then each argument, all NUL-terminated.
struct Process {
  static constexpr Type kType = Type::process;
  int64_t time_ns = 0;
  int32_t pid = 0;
  int32_t parent = 0;
  int32_t rank = -1;
  uint16_t machine = 0;
  Launcher launcher = Launcher::none;  // Whose variables gave the rank.
  uint8_t inherits_rank = 0;  // Its parent has the same rank: it is a helper, not another rank.
};

// A later one replaces an earlier one, and the rank in Process.
struct PlacementRecord : Placement {
  static constexpr Type kType = Type::placement;
};

enum class Reason : uint32_t {
  crash = 1,            // The process is about to die of `signal`.
  handed_over = 2,      // The program's own handler is about to run, and may not return.
  exit_in_handler = 3,  // That handler called exit().
  asked = 4,            // The process goes on.
  terminated = 5,       // SIGTERM has arrived.
  failing_exit = 6,     // Only the thread that exits; `signal` is the status.
  // These have one thread too, and the process may yet go on.
  uncaught_exception = 7,
  exit_requested = 8,  // By sys.exit() or SystemExit; `signal` is the status.
  thread_failed = 9,   // A Python thread has died of an exception.
};

constexpr bool is_live(Reason reason) {
  return reason == Reason::asked || reason == Reason::terminated;
}

constexpr bool is_of_one_thread(Reason reason) { return reason >= Reason::failing_exit; }

struct Snapshot {
  static constexpr Type kType = Type::snapshot;
  int64_t time_ns = 0;
  Reason reason = {};
  int32_t signal = 0;
  uint64_t serial = 0;  // Of the fault that caused it.
};

// Tail: the build-id, then the path, NUL-terminated.
struct Module {
  static constexpr Type kType = Type::module;
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t bias = 0;
  uint64_t fingerprint = 0;  // 0 if the headers could not be read; `bias` is then unknown too.
  uint32_t build_id_size = 0;
  uint32_t deleted = 0;
};

// Tail: the ELF image of a module that is in no file, which is the vDSO.
struct ModuleImage {
  static constexpr Type kType = Type::module_image;
  uint64_t start = 0;
};

// By DWARF number; the program counter is 16 on x86-64 and 32 on AArch64.
struct Registers {
  std::array<uint64_t, 33> values = {};
  uint64_t known = 0;  // A bit for each.
};

enum FrameFlags : uint8_t {
  kInterrupted = 1,   // The pc is the instruction that was running, not a return address.
  kSignalReturn = 2,  // The trampoline between a handler and what it interrupted.
  kGuessed = 4,       // Found without unwind tables.
};

struct Frame {
  uint64_t pc = 0;
  uint64_t sp = 0;
  uint32_t flags = 0;
  uint32_t omitted = 0;  // How many frames before this one were left out of a very deep stack.
};

// Why an unwind stopped.
enum class End : uint8_t {
  unknown = 0,
  complete = 1,
  no_unwind_info = 2,
  bad_unwind_info = 3,
  unreadable_stack = 4,
  bad_return_address = 5,
  unknown_register = 6,
  no_progress = 7,
  too_deep = 8,
  no_answer = 9,
  cut_by_writer = 10,
};

// Tail: its frames, innermost first.
struct Thread {
  static constexpr Type kType = Type::thread;
  int32_t tid = 0;
  End end = End::unknown;
  char state = 0;  // The kernel's letter.
  uint16_t reserved = 0;
  std::array<char, 16> name = {};
  std::array<char, 48> wait_channel = {};
  Registers registers;
};

struct ThreadDetail {
  static constexpr Type kType = Type::thread_detail;
  uint64_t lock = 0;       // The mutex that it waits for, if it is in pthread_mutex_lock().
  int32_t lock_owner = 0;  // An own_tid.
  int32_t own_tid = 0;     // In the process's own pid namespace.
  uint32_t holds_gil = 0;
  uint32_t python_tags = 0;  // kCollecting or kAwaitsGil of record/profile.h.
};

// The process has a CPython interpreter.
struct Python {
  static constexpr Type kType = Type::python;
  uint64_t module_start = 0;
  uint32_t version = 0;  // As in sys.hexversion; 0 if it is not known.
  uint32_t is_supported = 0;
};

// Innermost first. Tail: function and file, both NUL-terminated, and then the frame's address.
struct PythonFrame {
  static constexpr Type kType = Type::python_frame;
  uint64_t anchor = 0;  // An address in the native frame that evaluates it; 0 if not known.
  uint64_t line = 0;
};

// An exported function of a module whose file is gone. Tail: its name, NUL-terminated.
struct Symbol {
  static constexpr Type kType = Type::symbol;
  uint64_t start = 0;
  uint64_t size = 0;
};

// What a thread did between the previous snapshot and the next.
struct Usage {
  static constexpr Type kType = Type::usage;
  int64_t own_tid = 0;
  int64_t elapsed_ns = 0;
  int64_t cpu_ns = 0;
  int64_t io_bytes = 0;
};

enum class Route : uint16_t {
  none = 0,  // There was no way to the stacks.
  ptrace = 1,
  agent = 2,
  unanswered = 3,  // The agent was asked in vain.
};

// In a file written from outside the process. Tail: why there are no stacks, NUL-terminated.
struct Observation {
  static constexpr Type kType = Type::observation;
  int32_t job_size = 0;  // How many ranks the job has; 0 if it is not known.
  Route route = Route::none;
  uint16_t reserved = 0;
};

// The process waits for a file lock. Tail: the file and the holder's program, NUL-terminated.
struct FileLock {
  static constexpr Type kType = Type::file_lock;
  int32_t holder = 0;  // 0 if the kernel does not say.
};

// For a fault whose si_code was not recorded.
constexpr int32_t kUnknownCode = INT32_MIN;

// A crash signal that a thread received, whether or not the program then dealt with it.
struct Fault {
  static constexpr Type kType = Type::fault;
  uint64_t serial = 0;
  uint64_t address = 0;
  int32_t tid = 0;
  int32_t signal = 0;
  int32_t code = 0;
  int32_t sender = 0;     // If `code` is not positive: the process that sent it.
  uint32_t returned = 0;  // The program's handler has returned.
  uint32_t access = 0;    // base/maps_line.h's Access, or 0 if the CPU did not say.
  Registers registers;
};

struct SnapshotEnd {
  static constexpr Type kType = Type::snapshot_end;
  uint32_t threads_left_out = 0;
  uint32_t modules_left_out = 0;
};

struct Recovered {
  static constexpr Type kType = Type::recovered;
  uint64_t serial = 0;
};

struct Exit {
  static constexpr Type kType = Type::exit;
  int64_t time_ns = 0;
  int64_t status = 0;
};

// In the file of `sonde run` itself, whose Process record has the job's command line.
struct Job {
  static constexpr Type kType = Type::job;
  int32_t child = 0;
  int32_t wait_status = -1;  // As from waitpid(); -1 while the job runs.
  uint32_t timed_out = 0;    // It ended the job at --timeout or --stall.
  int32_t oom_kills = -1;    // In its cgroup while the job ran; -1 if that is not known.
  int64_t ending_ns = 0;     // When it told the job to end; 0 if it has not.
};

// Beside Job. Tail: its pid namespace and the list of visible devices, NUL-terminated.
struct Watch {
  static constexpr Type kType = Type::watch;
  int64_t written_ns = 0;      // One file of each host is written again every kHeartbeatNs.
  int64_t ended_ns = 0;        // When the job's first process ended; 0 if it has not.
  int64_t interrupted_ns = 0;  // When Ctrl-C or SIGHUP came; 0 if neither has.
  int64_t silence_ns = 0;      // The limit of --stall, while the job has been silent for longer.
  int64_t silent_since_ns = 0;
  uint32_t is_script = 0;  // The first process is a shell, whose status may hide a command's.
  enum MemoryLimit : uint32_t { unknown, cgroup, host };
  MemoryLimit memory_limit = unknown;  // What the OOM kills that Job counts were for.
};

constexpr int64_t kHeartbeatNs = 60'000'000'000;

// Beside Job: the latest stretch in which a process's main thread used next to no CPU time.
struct Idle {
  static constexpr Type kType = Type::idle;
  int64_t pid = 0;
  int64_t begin_ns = 0;
  int64_t end_ns = 0;
};

}  // namespace sonde::record
