#include "unwind/python_layout.h"

#include <array>

namespace sonde::unwind {
namespace {

PythonLayout up_to_3_10(uint32_t minor) {
  return {.minor = minor,
          .runtime_interpreters = 32,
          .runtime_gil = minor == 8 ? 1152U : 352U,
          .runtime_collecting = minor == 8 ? 544U : 0U,
          .interpreter_threads = 8,
          .interpreter_collecting = minor == 8 ? 0U : 816U,
          .thread_frame = 24,
          .thread_c_frame = minor == 10 ? 48U : 0U,
          .thread_handle = 176,
          .frame_previous = 24,
          .frame_code = 32,
          .frame_instruction = minor == 10 ? 96U : 104U,
          .frame_locals = minor == 10 ? 352U : 360U,
          .code_file = 104,
          .code_name = 112,
          .code_lines = 120,
          .code_first_line = 40};
}

constexpr PythonLayout kPython311 = {.minor = 11,
                                     .runtime_interpreters = 40,
                                     .runtime_gil = 360,
                                     .interpreter_threads = 16,
                                     .interpreter_collecting = 848,
                                     .thread_c_frame = 56,
                                     .thread_handle = 152,
                                     .thread_tid = 160,
                                     .c_frame_frame = 8,
                                     .c_frame_previous = 16,
                                     .frame_previous = 48,
                                     .frame_code = 32,
                                     .frame_instruction = 56,
                                     .frame_is_entry = 68,
                                     .frame_locals = 72,
                                     .code_file = 112,
                                     .code_name = 120,
                                     .code_qualified_name = 128,
                                     .code_lines = 136,
                                     .code_first_line = 72,
                                     .code_instructions = 184};

constexpr PythonLayout kPython312 = {.minor = 12,
                                     .runtime_interpreters = 40,
                                     .interpreter_threads = 72,
                                     .interpreter_gil = 384,
                                     .interpreter_collecting = 312,
                                     .thread_c_frame = 56,
                                     .thread_handle = 136,
                                     .thread_tid = 144,
                                     .frame_previous = 8,
                                     .frame_instruction = 56,
                                     .frame_owner = 70,
                                     .frame_locals = 72,
                                     .code_file = 112,
                                     .code_name = 120,
                                     .code_qualified_name = 128,
                                     .code_lines = 136,
                                     .code_first_line = 68,
                                     .code_instructions = 192,
                                     .string_ascii_data = 40,
                                     .string_wide_data = 56};

// From 3.13 on, _PyRuntime starts with a table of offsets: one run of words for each struct.
std::optional<PythonLayout> self_described(AddressSpace& space, uint64_t runtime, uint32_t minor) {
  if (as_text(space.view(runtime, 8)) != "xdebugpy") return std::nullopt;
  const auto words = space.peek<std::array<uint64_t, 96>>(runtime);
  const auto word = [&](size_t index) { return static_cast<uint32_t>(words[index]); };
  const bool is_free_threaded = words[2] != 0;
  const bool is_new = minor == 14;
  // Its threads each have a copy of the bytecode.
  if (is_new && is_free_threaded) return std::nullopt;
  const size_t interpreter = 6;
  const size_t thread = interpreter + (is_new ? 16 : 13);
  const size_t frame = thread + 9;
  const size_t code = frame + (is_new ? 8 : 6);
  const size_t bytes = code + (is_new ? 35 : 30);
  const size_t string = bytes + 3;
  return PythonLayout{
      .minor = minor,
      .has_objects = !is_free_threaded,
      .runtime_interpreters = word(5),
      .interpreter_next = word(interpreter + 2),
      .interpreter_threads = word(interpreter + 3),
      .interpreter_gil = word(interpreter + (is_new ? 9 : 8)),
      .interpreter_collecting = word(interpreter + (is_new ? 5 : 4)) + word(string + 5),
      .thread_next = word(thread + 2),
      .thread_interpreter = word(thread + 3),
      .thread_frame = word(thread + 4),
      .thread_handle = word(thread + 5),
      .thread_tid = word(thread + 6),
      .frame_previous = word(frame + 1),
      .frame_code = word(frame + 2),
      .frame_instruction = word(frame + 3),
      .frame_owner = word(frame + 5),
      .frame_locals = word(frame + 4),
      .code_file = word(code + 1),
      .code_name = word(code + 2),
      .code_qualified_name = word(code + 3),
      .code_lines = word(code + 4),
      .code_first_line = word(code + 5),
      .code_instructions = word(code + 9),
      .bytes_size = word(bytes + 1),
      .bytes_data = word(bytes + 2),
      .string_length = word(string + 2),
      .string_state = word(string + 1),
      .string_ascii_data = word(string + 3),
      .string_wide_data = word(string + 3) + 16};
}

}  // namespace

std::optional<PythonLayout> python_layout(AddressSpace& space, uint64_t runtime, uint32_t minor) {
  if (minor >= 8 && minor <= 10) return up_to_3_10(minor);
  if (minor == 11) return kPython311;
  if (minor == 12) return kPython312;
  if (minor == 13 || minor == 14) return self_described(space, runtime, minor);
  return std::nullopt;
}

}  // namespace sonde::unwind
