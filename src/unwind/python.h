// Walks CPython's frames. It needs only exported symbols, so stripped builds serve too.
#pragma once

#include "unwind/machine.h"
#include "unwind/python_layout.h"

namespace sonde::unwind {

struct PythonFrame {
  uint64_t code = 0;
  int64_t offset = 0;  // Of the running instruction, in bytes; negative before the first.
  // An address in the native frame that is evaluating this one; 0 before Python 3.10.
  uint64_t anchor = 0;
  uint64_t address = 0;
};

class Python {
 public:
  Python() = default;
  Python(uint64_t runtime, const PythonLayout& layout, const Machine& machine);
  // Looks for an interpreter among the modules.
  Python(AddressSpace& space, const Machine& machine, std::span<const Module> modules);

  // Where the interpreter's module starts; 0 if the process has none.
  uint64_t module_start() const { return module_start_; }
  // As in sys.hexversion, though before 3.11 only the major and minor numbers are known.
  uint32_t version() const { return version_; }
  bool is_supported() const { return layout_.minor != 0; }
  const PythonLayout& layout() const { return layout_; }

  // The PyThreadState of a thread, by its id in its own namespace; 0 if it has none.
  uint64_t thread_state(AddressSpace& space, int32_t tid) const;
  bool is_state_of(AddressSpace& space, uint64_t state, int32_t tid) const;
  bool holds_gil(AddressSpace& space, uint64_t state) const;
  // Whether a futex at this address is a part of the GIL.
  bool is_in_gil(AddressSpace& space, uint64_t state, uint64_t address) const;
  bool is_collecting(AddressSpace& space, uint64_t state) const;
  // A thread that is interrupted while it links a frame in leads to whatever was there before.
  bool is_code(AddressSpace& space, uint64_t code) const;

  // The index that PyTorch's mp.spawn gave to the worker whose thread this is; -1 if it is none.
  int32_t spawn_index(AddressSpace& space, int32_t tid) const;

  // 0 if the instruction belongs to no line.
  uint32_t line(AddressSpace& space, const PythonFrame& frame) const;

  // These write UTF-8 into `buffer`, with a NUL behind it, and cut what does not fit.
  std::string_view function(AddressSpace& space, uint64_t code, std::span<char> buffer) const;
  std::string_view qualified_name(AddressSpace& space, uint64_t code,
                                  std::span<char> buffer) const;  // Empty before 3.11.
  std::string_view file(AddressSpace& space, uint64_t code, std::span<char> buffer) const;
  std::string_view text(AddressSpace& space, uint64_t string, std::span<char> buffer,
                        bool keeps_end = false) const;

 private:
  uint64_t gil(AddressSpace& space, uint64_t state) const;

  uint64_t module_start_ = 0;
  uint64_t code_type_ = 0;
  uint64_t runtime_ = 0;
  uint32_t version_ = 0;
  uint32_t tid_in_handle_ = 0;
  PythonLayout layout_;
};

// One thread's frames, innermost first.
class PythonWalk {
 public:
  PythonWalk(AddressSpace& space, const PythonLayout& layout, uint64_t state);

  // False at the end, or after `kMostFrames`.
  bool next(PythonFrame& frame);

  static constexpr int kMostFrames = 4096;

 private:
  bool is_marker(uint64_t frame);
  uint64_t next_marker();

  AddressSpace& space_;
  const PythonLayout& layout_;
  uint64_t frame_ = 0;
  uint64_t anchor_ = 0;
  int steps_left_ = kMostFrames;
  int looks_left_ = 2 * kMostFrames;  // For markers, in all.
};

// Whether a module by this name holds nothing but the interpreter.
bool is_python_binary(std::string_view path);

// The innermost frame of a thread state; 0 if it runs no Python code.
uint64_t current_frame(AddressSpace& space, const PythonLayout& layout, uint64_t state);

}  // namespace sonde::unwind
