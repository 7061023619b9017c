// The records of a snapshot that tell why a process fails. Header-only and signal-safe.
#pragma once

#include "record/format.h"

namespace sonde::record {

// The outermost comes first. The PythonFrame records that follow are its traceback.
// Tail: its type, its message and a traceback that it carries as text, all NUL-terminated.
struct Exception {
  static constexpr Type kType = Type::exception;
  enum Language : uint8_t { python, cpp };
  // How it came to the one before it, or to the snapshot.
  enum Link : uint8_t {
    uncaught,
    handled,  // It was being handled.
    cause,    // `raise ... from` it, or the other one holds it.
  };

  Language language = python;
  Link link = uncaught;
  std::array<uint8_t, 6> reserved = {};
};

// What a runtime says as it ends the process; it may also stand before the snapshot.
// Tail: the text, NUL-terminated.
struct LastWords {
  static constexpr Type kType = Type::last_words;
  enum Speaker : uint32_t {
    libc,
    fortran,
    python,
    sanitizer,
    own_kill,      // The process sends itself SIGKILL.
    mpi_launcher,  // The process asks its launcher to end the job, with this code.
  };

  Speaker speaker = libc;
  int32_t code = 0;
};

// Tail: OMP_STACKSIZE, the CPU's model, its features, and the path of the last write that failed
// for lack of room, all NUL-terminated.
struct Circumstances {
  static constexpr Type kType = Type::circumstances;
  static constexpr uint64_t kNoLimit = ~uint64_t{0};
  uint64_t stack_limit = kNoLimit;
  uint64_t address_limit = kNoLimit;
  uint64_t data_limit = kNoLimit;
  uint64_t mapped_bytes = 0;
  uint64_t peak_mapped_bytes = 0;
  uint64_t host_bytes = 0;      // Its memory and swap.
  int64_t write_failed_ns = 0;  // 0 if only errno tells of it.
  int32_t write_error = 0;
  int32_t error = 0;                         // errno.
  std::array<uint8_t, 16> instruction = {};  // At a SIGILL.
};

// The child whose failure has likeliest ended a script.
struct FailedChild {
  static constexpr Type kType = Type::failed_child;
  int64_t reaped_ns = 0;
  int32_t pid = 0;
  int32_t status = 0;  // As a shell gives it.
};

// In a file written from outside: its snapshots were taken because memory was running out.
struct MemoryAlarm {
  static constexpr Type kType = Type::memory_alarm;
  int64_t used_bytes = 0;
  int64_t limit_bytes = 0;
  uint32_t is_cgroups = 0;  // Otherwise the limit is the host's memory.
  uint32_t reserved = 0;
};

}  // namespace sonde::record
