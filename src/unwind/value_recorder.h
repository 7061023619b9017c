// Adds to a snapshot what variables are read from later: the registers and memory of the job's own
// native frames, and the locals of its Python frames.
#pragma once

#include "record/values.h"
#include "unwind/memory_picker.h"
#include "unwind/python_objects.h"
#include "unwind/recorder.h"

namespace sonde::unwind {

// In bytes of memory and text.
struct ValueBudget {
  uint64_t first_thread = 0;
  uint64_t other_threads = 0;  // Together.

  // A large job's ranks each keep less.
  static ValueBudget of(bool has_failed, int64_t job_size);
};

class ValueRecorder {
 public:
  struct Options {
    ValueBudget budget;
    uint64_t environment_begin = 0;  // The variables' text, which is never kept.
    uint64_t environment_end = 0;
  };

  ValueRecorder(AddressSpace& space, const Machine& machine, const Python& python,
                record::Sink& sink, Recorder::Scratch& scratch, MemoryPicker::Scratch& picking,
                const Options& options);

  // The locals of the tracebacks of a Python exception and of its causes.
  void add_exception(uint64_t exception);
  // `vectors` are its vector registers, if they are known.
  void add_thread(const Registers& registers, Bytes vectors, int32_t own_tid);

 private:
  void add_native_frames(const Registers& registers, Bytes vectors);
  void add_frame(const Registers& registers, uint64_t cfa, Bytes vectors);
  void want_statics(const Module& module, uint64_t pc);
  void add_locals(const PythonFrame& frame);
  void add_globals(const PythonFrame& frame);
  void add_variable(const PythonFrame& frame, uint64_t name, uint64_t object, bool is_argument);

  void add_attributes(const PythonFrame& frame, std::string_view owner, uint64_t object);
  void add_text(const record::PythonVariable& variable, std::string_view name, uint64_t object,
                ValueText& value);

  AddressSpace& space_;
  const Machine& machine_;
  const Python& python_;
  record::Sink& sink_;
  Recorder::Scratch& scratch_;
  MemoryPicker picker_;
  PythonObjects objects_;
  int64_t left_;
  int64_t for_others_;
  int python_frames_ = 0;  // Of the user's, so far in this stack.
};

// The vector registers in the signal frame at `sp`; empty if they cannot be read.
Bytes vectors_in_signal_frame(AddressSpace& space, const Machine& machine, uint64_t sp);
// The same from the ucontext_t in it.
Bytes vectors_in_context(AddressSpace& space, const Machine& machine, uint64_t context);

}  // namespace sonde::unwind
