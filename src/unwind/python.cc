#include "unwind/python.h"

#include <algorithm>

#include "unwind/dynamic_symbols.h"

namespace sonde::unwind {
namespace {

// Before Py_Version, a release is told by the functions that it added.
uint32_t find_version(AddressSpace& space, const DynamicSymbols& symbols) {
  if (const uint64_t address = symbols.find("Py_Version").address) {
    return space.peek<uint32_t>(address);
  }
  if (symbols.find("PyIter_Send").address != 0) return 0x030a0000;
  if (symbols.find("PyFrame_GetCode").address != 0) return 0x03090000;
  return symbols.find("PyCode_NewWithPosOnlyArgs").address != 0 ? 0x03080000 : 0;
}

// -1 unless the int at `address` is a count of one digit. From 3.12, its size has flags below it.
int32_t small_integer(AddressSpace& space, uint64_t address, uint32_t minor) {
  constexpr uint64_t kSize = 16;
  constexpr uint64_t kDigits = 24;
  uint64_t size = 0;
  if (!space.read(address + kSize, size)) return -1;
  if (minor >= 12) size = (size & 2) != 0 ? UINT64_MAX : size >> 3;
  return size == 0 ? 0 : size == 1 ? space.peek<int32_t>(address + kDigits) : -1;
}

// 3.8 and 3.9: pairs of steps, each taken once its address is reached.
int64_t line_by_steps(Cursor table, int64_t line, int64_t offset) {
  for (int64_t address = 0; !table.at_end(); line += table.read<int8_t>()) {
    address += table.u8();
    if (address > offset) break;
  }
  return line;
}

// 3.10: pairs of a range's size and its step.
int64_t line_by_ranges(Cursor table, int64_t line, int64_t offset) {
  constexpr int8_t kNoLine = -128;
  for (int64_t end = 0; !table.at_end();) {
    end += table.u8();
    const auto step = table.read<int8_t>();
    if (step != kNoLine) line += step;
    if (end > offset) return step == kNoLine ? 0 : line;
  }
  return 0;
}

int64_t read_signed_varint(Cursor table) {
  uint32_t value = 0;
  for (unsigned shift = 0, more = 1; more != 0 && shift < 30; shift += 6) {
    const uint8_t byte = table.u8();
    value |= (byte & 63U) << shift;
    more = byte & 64;
  }
  return (value & 1) != 0 ? -int64_t{value >> 1} : value >> 1;
}

// From 3.11: entries of several forms, whose first byte alone has its top bit set.
int64_t line_by_locations(Cursor table, int64_t line, int64_t offset) {
  for (int64_t end = 0; !table.at_end();) {
    const uint8_t head = table.u8();
    if (head < 128) continue;
    const int form = head >> 3 & 15;
    if (form >= 10 && form <= 12) line += form - 10;
    if (form == 13 || form == 14) line += read_signed_varint(table);
    end += 2 * ((head & 7) + 1);
    if (end > offset) return form == 15 ? 0 : line;
  }
  return 0;
}

char* put_utf8(uint32_t code, char* out) {
  // Python keeps a path's undecodable bytes as lone surrogates.
  if (code < 0x80 || code - 0xdc80 < 0x80) {
    *out = static_cast<char>(code);
    return out + 1;
  }
  int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  *out++ = static_cast<char>(0xff80 >> more | code >> (6 * more));
  while (more-- > 0) *out++ = static_cast<char>(0x80 | (code >> (6 * more) & 63));
  return out;
}

}  // namespace

Python::Python(uint64_t runtime, const PythonLayout& layout, const Machine& machine)
    : runtime_(runtime), tid_in_handle_(machine.is_x86() ? 720 : 208), layout_(layout) {}

Python::Python(AddressSpace& space, const Machine& machine, std::span<const Module> modules)
    : Python(0, {}, machine) {
  for (const Module& module : modules) {
    const DynamicSymbols symbols(space, module);
    // An executable may hold the only live copy of the runtime, while a library has the code.
    if (runtime_ == 0) runtime_ = symbols.find("_PyRuntime").address;
    if (code_type_ == 0) code_type_ = symbols.find("PyCode_Type").address;
    if (symbols.find("Py_Initialize").address == 0) continue;
    module_start_ = module.start;
    version_ = find_version(space, symbols);
    if (runtime_ != 0 && version_ >> 24 == 3) {
      layout_ = python_layout(space, runtime_, version_ >> 16 & 0xff).value_or(layout_);
    }
    return;
  }
}

// The handle is glibc's thread block, which has the right id even just after a fork.
bool Python::is_state_of(AddressSpace& space, uint64_t state, int32_t tid) const {
  return (layout_.thread_tid != 0 && space.peek<int32_t>(state + layout_.thread_tid) == tid) ||
         space.peek<int32_t>(space.peek(state + layout_.thread_handle) + tid_in_handle_) == tid;
}

uint64_t Python::thread_state(AddressSpace& space, int32_t tid) const {
  if (!is_supported()) return 0;
  int steps_left = 1 << 15;
  uint64_t found = 0;
  for (uint64_t interpreter = space.peek(runtime_ + layout_.runtime_interpreters);
       interpreter != 0 && --steps_left > 0;
       interpreter = space.peek(interpreter + layout_.interpreter_next)) {
    for (uint64_t state = space.peek(interpreter + layout_.interpreter_threads);
         state != 0 && --steps_left > 0; state = space.peek(state + layout_.thread_next)) {
      if (!is_state_of(space, state, tid)) continue;
      if (current_frame(space, layout_, state) != 0) return state;
      found = state;
    }
  }
  return found;
}

// The worker runs in _wrap(fn, i, args, error_file).
int32_t Python::spawn_index(AddressSpace& space, int32_t tid) const {
  const uint64_t state = thread_state(space, tid);
  if (state == 0) return -1;
  std::array<char, 1024> buffer;
  PythonWalk walk(space, layout_, state);
  for (PythonFrame frame; walk.next(frame);) {
    if (function(space, frame.code, buffer) != "_wrap" ||
        !file(space, frame.code, buffer).ends_with("torch/multiprocessing/spawn.py")) {
      continue;
    }
    const uint64_t index = align_down(space.peek(frame.address + layout_.frame_locals + 8), 4);
    return small_integer(space, index, layout_.minor);
  }
  return -1;
}

uint64_t Python::gil(AddressSpace& space, uint64_t state) const {
  if (layout_.runtime_gil != 0) return runtime_ + layout_.runtime_gil;
  return space.peek(space.peek(state + layout_.thread_interpreter) + layout_.interpreter_gil);
}

bool Python::holds_gil(AddressSpace& space, uint64_t state) const {
  constexpr uint64_t kLastHolder = 8;
  constexpr uint64_t kLocked = 16;
  const uint64_t own = gil(space, state);
  return space.peek(own + kLastHolder) == state && space.peek<int32_t>(own + kLocked) > 0;
}

bool Python::is_in_gil(AddressSpace& space, uint64_t state, uint64_t address) const {
  constexpr uint64_t kSize = 208;  // With its two mutexes and conditions.
  return address - gil(space, state) < kSize;
}

bool Python::is_collecting(AddressSpace& space, uint64_t state) const {
  const uint64_t flag =
      layout_.runtime_collecting != 0
          ? runtime_ + layout_.runtime_collecting
          : space.peek(state + layout_.thread_interpreter) + layout_.interpreter_collecting;
  return space.peek<int32_t>(flag) == 1 && holds_gil(space, state);
}

bool Python::is_code(AddressSpace& space, uint64_t code) const {
  constexpr uint64_t kType = 8;
  constexpr uint64_t kFreeThreadedType = 24;
  return code_type_ == 0 || space.peek(code + kType) == code_type_ ||
         space.peek(code + kFreeThreadedType) == code_type_;
}

uint32_t Python::line(AddressSpace& space, const PythonFrame& frame) const {
  constexpr uint64_t kLargestTable = uint64_t{16} << 20;
  const int64_t first = space.peek<int32_t>(frame.code + layout_.code_first_line);
  const uint64_t lines = space.peek(frame.code + layout_.code_lines);
  const uint64_t size = std::min(space.peek(lines + layout_.bytes_size), kLargestTable);
  const Cursor table(space.view(lines + layout_.bytes_data, size));
  const auto decode = layout_.minor < 10    ? line_by_steps
                      : layout_.minor == 10 ? line_by_ranges
                                            : line_by_locations;
  return std::max<int64_t>(frame.offset < 0 ? first : decode(table, first, frame.offset), 0);
}

std::string_view Python::function(AddressSpace& space, uint64_t code,
                                  std::span<char> buffer) const {
  return text(space, space.peek(code + layout_.code_name), buffer);
}

std::string_view Python::qualified_name(AddressSpace& space, uint64_t code,
                                        std::span<char> buffer) const {
  return text(space,
              layout_.code_qualified_name != 0 ? space.peek(code + layout_.code_qualified_name) : 0,
              buffer);
}

std::string_view Python::file(AddressSpace& space, uint64_t code, std::span<char> buffer) const {
  return text(space, space.peek(code + layout_.code_file), buffer);
}

std::string_view Python::text(AddressSpace& space, uint64_t string, std::span<char> buffer,
                              bool keeps_end) const {
  const uint32_t state =
      space.peek<uint32_t>(string + layout_.string_state) >> layout_.string_kind_shift;
  const uint32_t width = state & 7;
  const bool is_compact = (state & 8) != 0;
  const bool is_ascii = (state & 16) != 0;
  const uint64_t data = !is_compact ? space.peek(string + layout_.string_wide_data)
                        : is_ascii  ? string + layout_.string_ascii_data
                                    : string + layout_.string_wide_data;
  const uint64_t whole = space.peek(string + layout_.string_length);
  const uint64_t length = std::min(whole, keeps_end ? buffer.size() / 2 : buffer.size());
  const uint64_t skipped = keeps_end ? whole - length : 0;
  char* out = buffer.data();
  for (Cursor cursor(space.view(data + skipped * width, length * width)); !cursor.at_end();) {
    const auto code = static_cast<uint32_t>(cursor.sized(width));
    if (code == 0 || buffer.data() + buffer.size() - out < 5) break;
    out = put_utf8(code, out);
  }
  *out = '\0';
  return {buffer.data(), out};
}

bool is_python_binary(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path.starts_with("python") || path.starts_with("libpython");
}

uint64_t current_frame(AddressSpace& space, const PythonLayout& layout, uint64_t state) {
  if (layout.thread_frame != 0) return space.peek(state + layout.thread_frame);
  return space.peek(space.peek(state + layout.thread_c_frame) + layout.c_frame_frame);
}

PythonWalk::PythonWalk(AddressSpace& space, const PythonLayout& layout, uint64_t state)
    : space_(space), layout_(layout), frame_(current_frame(space, layout, state)) {
  if (layout.frame_owner != 0) {
    anchor_ = next_marker();
  } else if (layout.thread_c_frame != 0) {
    anchor_ = space.peek(state + layout.thread_c_frame);
  }
}

// From 3.12, each call of the evaluation loop links in a frame of its own on the C stack.
bool PythonWalk::is_marker(uint64_t frame) {
  constexpr uint8_t kFirstInternalOwner = 3;
  return layout_.frame_owner != 0 &&
         space_.peek<uint8_t>(frame + layout_.frame_owner) >= kFirstInternalOwner;
}

uint64_t PythonWalk::next_marker() {
  uint64_t frame = frame_;
  while (frame != 0 && !is_marker(frame))
    frame = looks_left_-- > 0 ? space_.peek(frame + layout_.frame_previous) : 0;
  return frame;
}

bool PythonWalk::next(PythonFrame& frame) {
  while (frame_ != 0 && steps_left_-- > 0) {
    const uint64_t raw = frame_;
    if (!space_.read(raw + layout_.frame_previous, frame_)) return false;
    if (is_marker(raw)) {
      anchor_ = next_marker();
      continue;
    }
    // 3.14 keeps a tag in the pointer's low bits.
    frame = {align_down(space_.peek(raw + layout_.frame_code), 4), 0, anchor_, raw};
    const uint64_t instruction = space_.peek(raw + layout_.frame_instruction);
    frame.offset = layout_.minor >= 11
                       ? static_cast<int64_t>(instruction - frame.code - layout_.code_instructions)
                       : int64_t{static_cast<int32_t>(instruction)} * (layout_.minor == 10 ? 2 : 1);
    if (layout_.minor == 10 ||
        (layout_.minor == 11 && space_.peek<uint8_t>(raw + layout_.frame_is_entry) != 0)) {
      anchor_ = space_.peek(anchor_ + layout_.c_frame_previous);
    }
    return true;
  }
  return false;
}

}  // namespace sonde::unwind
