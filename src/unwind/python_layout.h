// Where CPython keeps what a stack walk needs. The same on x86-64 and AArch64.
#pragma once

#include <optional>

#include "unwind/address_space.h"

namespace sonde::unwind {

// Offsets of fields, named after their struct. 0 where a version lacks the field.
struct PythonLayout {
  uint32_t minor = 0;
  bool has_objects = true;  // False for a free-threaded build, whose objects are not read.

  uint32_t runtime_interpreters = 0;
  uint32_t runtime_gil = 0;
  uint32_t runtime_collecting = 0;

  uint32_t interpreter_next = 0;
  uint32_t interpreter_threads = 0;
  uint32_t interpreter_gil = 0;  // A pointer.
  uint32_t interpreter_collecting = 0;

  uint32_t thread_next = 8;
  uint32_t thread_interpreter = 16;
  uint32_t thread_frame = 0;
  uint32_t thread_c_frame = 0;  // Of the innermost call of the evaluation loop, on the C stack.
  uint32_t thread_handle = 0;
  uint32_t thread_tid = 0;

  uint32_t c_frame_frame = 0;
  uint32_t c_frame_previous = 8;

  uint32_t frame_previous = 0;
  uint32_t frame_code = 0;
  uint32_t frame_instruction = 0;  // An index up to 3.10, and then a pointer.
  uint32_t frame_is_entry = 0;
  uint32_t frame_owner = 0;
  uint32_t frame_locals = 0;

  uint32_t code_file = 0;
  uint32_t code_name = 0;
  uint32_t code_qualified_name = 0;
  uint32_t code_lines = 0;
  uint32_t code_first_line = 0;
  uint32_t code_instructions = 0;

  uint32_t bytes_size = 16;
  uint32_t bytes_data = 32;

  uint32_t string_length = 16;
  uint32_t string_state = 32;
  uint32_t string_kind_shift = 2;
  uint32_t string_ascii_data = 48;
  uint32_t string_wide_data = 72;
};

// For CPython 3.`minor`, whose _PyRuntime is at `runtime`. Absent for an unknown version.
std::optional<PythonLayout> python_layout(AddressSpace& space, uint64_t runtime, uint32_t minor);

}  // namespace sonde::unwind
