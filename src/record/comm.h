// The record of one rank's MPI calls, or of what it has queued on devices. The rank keeps it in a
// mapped file, so that it survives SIGKILL. After the header come blocks, which refer to each other
// by offset; 0 is none. Header-only, and without the C++ runtime.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace sonde::record::comm {

constexpr size_t kLargestRecord = 4'000'000 / 4096 * 4096;
constexpr int32_t kAny = -1;   // As a source or a tag.
constexpr int32_t kNone = -2;  // As a peer or a root.

enum class Action : uint8_t {
  send,
  synchronous_send,
  receive,  // It may send too.
  probe,
  persistent,
  start,
  wait,
  cancel,
  free_request,
  collective,
  uneven_collective,  // Its ranks may pass different sizes.
  finalize,
  open_window,
  close_window,
  open_file,
  close_file,
  free_group,
  other,
};

struct Call {
  std::string_view name;
  Action action;
  std::string_view arguments;

  constexpr bool has(char argument) const { return arguments.find(argument) != arguments.npos; }
  constexpr bool is_collective() const {
    return action >= Action::collective && action <= Action::close_file;
  }
  // It returns at once, whether or not what it asks for is there.
  constexpr bool is_poll() const { return has('b') || name == "MPI_Testsome"; }
  constexpr bool may_block() const {
    return !has('q') && action != Action::start && action != Action::cancel &&
           action != Action::free_request && action != Action::free_group;
  }
};

constexpr Call kCalls[] = {
#define CALL(name, action, arguments) {"MPI_" #name, Action::action, arguments},
#include "record/mpi_calls.def"
#undef CALL
};

struct Header {
  enum Flag : uint32_t {
    finalized = 1,
    is_full = 2,
    has_unknown_library = 4,
    has_queues = 8,
    has_threads = 16  // MPI_THREAD_MULTIPLE: a thread that has made no call yet may make one.
  };

  std::array<char, 8> magic = {'s', 'o', 'n', 'd', 'e', 'c', 'o', 'm'};
  uint32_t version = 1;
  uint32_t used = 0;       // Bytes, with this header.
  uint64_t completed = 0;  // Calls, without polls that found nothing.
  uint32_t flags = 0;
  int32_t rank = 0;  // In MPI_COMM_WORLD; -1 in a record of queues.
  int32_t size = 0;
  int32_t pid = 0;

  // Times are in the processor's ticks, which these two readings convert.
  struct Reading {
    uint64_t ticks = 0;
    int64_t monotonic_ns = 0;
    int64_t wall_ns = 0;
  } first, latest;

  std::array<char, 72> host = {};
};

enum class Type : uint32_t { module = 1, site, group, peer, thread, request, queue, lane, pace };

struct Block {
  Type type = {};
  uint32_t size = 0;  // With what follows the structure.
};

// Its path follows, with a NUL.
struct Module : Block {
  static constexpr Type kType = Type::module;
  uint32_t build_id_size = 0;
  std::array<uint8_t, 36> build_id = {};
};

// The totals of one call from one place, for messages of about one size.
struct Site : Block {
  static constexpr Type kType = Type::site;
  uint64_t address = 0;  // The return address, as linked.
  uint32_t module = 0;
  uint16_t call = 0;
  uint16_t size_class = 0;
  uint64_t calls = 0;  // Also one that has not returned.
  uint64_t bytes = 0;
  uint64_t ticks = 0;
  uint64_t least_ticks = ~uint64_t{0};
};

constexpr size_t kRemembered = 16;

// A communicator, a window or an open file. Its members' world ranks follow, as `spans` of Span.
struct Group : Block {
  static constexpr Type kType = Type::group;
  enum Flag : uint32_t {
    is_world = 1,
    is_file = 2,
    is_inter = 4,    // Its members are those of the remote side.
    is_guessed = 8,  // Its creation was not seen, so its key may be another's with these members.
    is_window = 16,
  };
  struct Span {
    int32_t first = 0;
    int32_t count = 0;
    int32_t stride = 1;
  };
  struct Collective {
    uint32_t site = 0;
    int32_t root = kNone;
    uint64_t bytes = 0;
  };

  uint64_t key = 0;          // The same in every member's record.
  uint64_t collectives = 0;  // Those begun; number n is latest[n % kRemembered].
  uint32_t flags = 0;
  uint32_t spans = 0;
  uint32_t site = 0;  // That made it.
  uint32_t reserved = 0;
  std::array<Collective, kRemembered> latest = {};
};

// Messages to and from one rank. Number n, from 0, is at [n % kRemembered].
struct Peer : Block {
  static constexpr Type kType = Type::peer;
  struct Message {
    int32_t tag = 0;
    uint32_t group = 0;  // The low half of its key.
    uint32_t site = 0;
  };

  int32_t rank = 0;
  uint32_t is_inexact = 0;  // A request was cancelled or given up.
  uint64_t sent = 0;        // From the moment of the call.
  uint64_t sent_bytes = 0;
  uint64_t received = 0;  // Once the receive is complete.
  std::array<Message, kRemembered> sends = {};
  std::array<Message, kRemembered> receives = {};
};

// Peers and roots are world ranks.
struct Operation {
  uint32_t site = 0;
  uint32_t group = 0;
  int32_t destination = kNone;
  int32_t send_tag = 0;
  int32_t source = kNone;
  int32_t receive_tag = 0;
  uint64_t bytes = 0;
  uint64_t sequence = 0;  // Of a collective in its group, from 1.
};

struct Thread : Block {
  static constexpr Type kType = Type::thread;
  struct Entry : Operation {
    uint64_t begin = 0;
    uint64_t end = 0;  // 0 until it has returned without an error.
  };

  int32_t tid = 0;
  uint32_t has_exited = 0;
  uint64_t calls = 0;       // The latest is at [calls % kRemembered].
  uint64_t vain_polls = 0;  // The latest call stands for so many that found nothing.
  std::array<Entry, kRemembered> latest = {};
};

struct Request : Block {
  static constexpr Type kType = Type::request;
  enum State : uint16_t { unused, inactive, active };

  State state = unused;
  uint8_t is_persistent = 0;
  uint8_t is_cancelled = 0;
  uint32_t thread = 0;        // That waits or polls for it,
  uint64_t waiting_call = 0;  // in its call of this number.
  Operation operation;
};

// A communicator of NCCL, RCCL or HCCL. Their calls only queue work, so no end is on record.
struct Queue : Block {
  static constexpr Type kType = Type::queue;
  static constexpr size_t kRemembered = 64;
  using Name = std::array<char, 16>;
  struct Collective {
    Name name = {};
    Name datatype = {};
    uint64_t count = 0;  // 0 if ranks may pass different ones.
    uint64_t ticks = 0;
  };

  Name library = {};
  uint64_t key = 0;         // The same in every member's record.
  int32_t rank = 0;         // In the communicator.
  int32_t members = 0;      // 0 if the library does not tell.
  uint32_t is_inexact = 0;  // Replays of a graph are seen on some ranks only.
  uint32_t is_freed = 0;
  uint64_t collectives = 0;  // Number n, from 1, is latest[n % kRemembered].
  std::array<Collective, kRemembered> latest = {};
};

// A queue's sends to and receives from one of its members.
struct Lane : Block {
  static constexpr Type kType = Type::lane;
  uint32_t queue = 0;
  int32_t peer = 0;
  uint64_t sends = 0;
  uint64_t receives = 0;
  uint64_t ticks = 0;  // Of the latest.
};

// A process's progress over time. When the points run out, every second one is dropped.
struct Pace : Block {
  static constexpr Type kType = Type::pace;
  enum Source : uint32_t {
    mpi,
    marks,        // Calls of sonde_step().
    collectives,  // PyTorch's count, or what was queued on devices.
  };
  // Totals so far. The times are of the first thread that called MPI; the rest of its time outside
  // MPI, it was blocked.
  struct Point {
    int64_t wall_ns = 0;
    int64_t inside_ns = 0;
    int64_t cpu_ns = 0;     // Outside MPI, and so is
    int64_t queued_ns = 0;  // its wait for a core.
    uint32_t steps = 0;     // In MPI, calls from the collective's site that has had most.
    uint32_t calls = 0;     // The same of any site.
    uint32_t phase = 0;     // A bit for each site that was called since the point before.
    uint32_t reserved = 0;
  };

  Source source = mpi;
  uint32_t count = 0;
  Point recent;  // A second or two before the latest.
  Point latest;
  std::array<Point, 64> points = {};
};

}  // namespace sonde::record::comm
