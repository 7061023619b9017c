#include "stacks/resolve/python_frames.h"

#include <fmt/core.h>

#include <algorithm>

#include "unwind/python.h"

namespace sonde::stacks {
namespace {

// Before 3.10, each Python frame has one call of the evaluation loop to itself. The innermost call
// may not have its frame yet, so a whole stack is matched from the outside.
void anchor_by_name(Thread& thread) {
  std::vector<uint64_t> calls;
  for (const Frame& frame : thread.frames) {
    if (frame.levels->back().function == "_PyEval_EvalFrameDefault") calls.push_back(frame.sp);
  }
  const auto spare = thread.end == record::End::complete
                         ? std::ssize(calls) - std::ssize(thread.python_frames)
                         : 0;
  for (ptrdiff_t i = 0; i < std::ssize(thread.python_frames) && !calls.empty(); ++i) {
    const ptrdiff_t call = std::max<ptrdiff_t>(i + spare, 0);
    if (call < std::ssize(calls)) thread.python_frames[i].sp = calls[call];
  }
}

// A program that has the interpreter linked in has code of its own in the same module.
bool is_interpreters(const Process& process, const Frame& frame) {
  if (frame.module < 0) return false;
  const Module& module = process.modules[frame.module];
  if (unwind::is_python_binary(module.path)) return true;
  const std::string& function = frame.levels->back().function;
  return module.start == process.python->module_start &&
         (function.starts_with("Py") || function.starts_with("_Py"));
}

void weave(const Process& process, Thread& thread, bool keep_interpreter) {
  if (thread.python_frames.empty()) return;
  if (thread.python_frames[0].sp == 0 && process.python->version < 0x030a0000) {
    anchor_by_name(thread);
  }
  std::vector<Frame> woven;
  auto python = thread.python_frames.begin();
  // Where the interpreter itself crashed, that place matters.
  bool is_at_fault = thread.crashed;
  for (size_t i = 0; i < thread.frames.size(); ++i) {
    Frame& frame = thread.frames[i];
    const uint64_t top = i + 1 < thread.frames.size() ? thread.frames[i + 1].sp : frame.sp;
    const bool is_switch = (frame.flags & record::kSignalReturn) != 0;
    for (; python != thread.python_frames.end() && !is_switch && python->sp >= frame.sp &&
           python->sp < top;
         ++python) {
      woven.push_back(std::move(*python));
      is_at_fault = false;
    }
    const bool is_hidden = is_interpreters(process, frame);
    is_at_fault &= is_hidden;
    if (!is_hidden || is_at_fault || keep_interpreter) woven.push_back(std::move(frame));
  }
  std::move(python, thread.python_frames.end(), std::back_inserter(woven));
  thread.frames = std::move(woven);
  thread.python_frames = {};
}

}  // namespace

void weave_python_frames(Process& process, bool keep_interpreter) {
  if (!process.python) return;
  process.for_each_thread([&](Thread& thread) { weave(process, thread, keep_interpreter); });
}

// Before 3.10, Python's frames are placed by the names of the interpreter's.
void skip_interpreter(Process& process) {
  static const auto kUnnamed = std::make_shared<const Levels>(1);
  if (!process.python || process.python->version < 0x030a0000) return;
  process.for_each_thread([&](Thread& thread) {
    if (thread.crashed || thread.python_frames.empty()) return;
    for (Frame& frame : thread.frames) {
      if (frame.module >= 0 && unwind::is_python_binary(process.modules[frame.module].path))
        frame.levels = kUnnamed;
    }
  });
}

std::string python_warning(const Process& process) {
  if (!process.python || process.python->is_supported != 0) return {};
  const uint32_t version = process.python->version;
  return fmt::format(
      "{}: {} is not known, so only native frames are shown; CPython 3.8 to 3.14 are",
      process.program,
      version == 0 ? "this Python"
                   : fmt::format("Python {}.{}", version >> 24, version >> 16 & 255));
}

}  // namespace sonde::stacks
