// The records of a snapshot that hold a job's data. They follow its threads, and belong to it.
// Header-only and signal-safe.
#pragma once

#include "record/format.h"

namespace sonde::record {

// If it is set and not empty, none of these records is written.
constexpr const char* kNoValuesVariable = "SONDE_NO_VALUES";

constexpr bool holds_values(Type type) {
  return type >= Type::frame_state && type <= Type::python_variable;
}

// A native frame. Tail: for one that was interrupted, its vector registers, if they are known.
struct FrameState {
  static constexpr Type kType = Type::frame_state;
  static constexpr size_t kVectorSize = 16;
  uint64_t cfa = 0;  // The caller's stack pointer; 0 if the unwind ended here.
  Registers registers;
};

// Tail: the bytes at that address.
struct Memory {
  static constexpr Type kType = Type::memory;
  uint64_t address = 0;
};

// Tail: its name, its type and its value, all NUL-terminated.
struct PythonVariable {
  static constexpr Type kType = Type::python_variable;
  uint64_t frame = 0;  // As in the tail of PythonFrame.
  uint32_t is_argument = 0;
  uint32_t is_attribute = 0;  // Of a variable, as in "self.step".
};

// In a variables file: the SavedVariable records that follow are of the snapshot of this time.
// Tail: the name of its process file, NUL-terminated.
struct SavedSnapshot {
  static constexpr Type kType = Type::saved_snapshot;
  int64_t time_ns = 0;
};

// Tail: its name, its type and its value, all NUL-terminated.
struct SavedVariable {
  static constexpr Type kType = Type::saved_variable;
  uint64_t sp = 0;  // Of a Python frame: 0, and then what tells it from the others.
  uint64_t pc = 0;
  uint32_t level = 0;
  uint32_t declared_line = 0;
  uint8_t is_argument = 0;
  uint8_t is_on_line = 0;
  uint8_t has_value = 0;
  uint8_t is_attribute = 0;
  std::array<uint8_t, 4> reserved = {};
};

}  // namespace sonde::record
