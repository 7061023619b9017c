// Turns a process's memory and its threads' registers into a snapshot's records. The agent, a
// look from outside and a core dump all go through here.
#pragma once

#include "base/blocked_call.h"
#include "record/failure.h"
#include "record/sink.h"
#include "unwind/python.h"
#include "unwind/unwinder.h"

namespace sonde::unwind {

class Recorder {
 public:
  // Too large for a signal handler's stack.
  struct Scratch {
    RuleCache cache;
    std::array<Frame, kMostFrames> frames = {};
    std::array<char, 1024> function = {};
    std::array<char, 4096> file = {};
    std::array<char, 32768> long_text = {};
    std::array<PythonFrame, 256> traceback = {};
  };

  // Adds the records of the modules. `python` must outlive this.
  Recorder(AddressSpace& space, const Machine& machine, std::span<const Module> modules,
           const Python& python, record::Sink& sink, Scratch& scratch);

  // `own_tid` is the thread's id in its own namespace.
  void add_thread(record::Thread thread, int32_t own_tid);

  // Why the thread that was added last fails: the message of abort(), and the exceptions that it is
  // handling.
  void add_reasons(const Registers& registers, int32_t own_tid);
  // With those that led to it.
  void add_exception(uint64_t exception, record::Exception::Link link);

 private:
  void add_python_frame(const PythonFrame& frame);
  void add_names(const Frame& frame);
  void add_python_frames(uint64_t state);

  AddressSpace& space_;
  const Machine& machine_;
  std::span<const Module> modules_;
  const Python& python_;
  record::Sink& sink_;
  Scratch& scratch_;
  bool has_vdso_ = false;
};

void add_module(record::Sink& sink, const Module& module);
void add_module_image(record::Sink& sink, AddressSpace& space, const Module& module);

// What `call` says of a blocked thread's registers.
Registers registers_of(const Machine& machine, const BlockedCall& call);

}  // namespace sonde::unwind
