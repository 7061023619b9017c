#include "unwind/recorder.h"

#include "record/profile.h"
#include "unwind/cpp_exception.h"
#include "unwind/dynamic_symbols.h"
#include "unwind/python_exception.h"

namespace sonde::unwind {
namespace {

using record::terminated;

// If the thread waits for a pthread mutex, the futex is its first word, and the owner its third.
// Whether it does is told later, by the names of its frames.
void note_lock(AddressSpace& space, const Machine& machine, const Registers& registers,
               record::ThreadDetail& detail) {
  if (!is_known(registers, machine.call_arguments[0])) return;
  const uint64_t address = registers.values[machine.call_arguments[0]];
  const auto [lock, count, owner] = space.peek<std::array<int32_t, 3>>(address);
  if (lock == 0 || owner <= 0) return;
  detail.lock = address;
  detail.lock_owner = owner;
}

}  // namespace

Recorder::Recorder(AddressSpace& space, const Machine& machine, std::span<const Module> modules,
                   const Python& python, record::Sink& sink, Scratch& scratch)
    : space_(space),
      machine_(machine),
      modules_(modules),
      python_(python),
      sink_(sink),
      scratch_(scratch) {
  for (const Module& module : modules) add_module(sink, module);
  if (python.module_start() != 0) {
    sink.add(record::Python{python.module_start(), python.version(), python.is_supported()});
  }
}

void Recorder::add_thread(record::Thread thread, int32_t own_tid) {
  Walk walk{0, End::no_answer};
  if (thread.registers.known != 0) {
    Unwinder unwinder(space_, machine_, &scratch_.cache, thread.registers);
    walk = walk_stack(unwinder, scratch_.frames);
  }
  thread.end = walk.end;
  const std::span<const Frame> frames(scratch_.frames.data(), walk.count);
  sink_.add(thread, {{reinterpret_cast<const uint8_t*>(frames.data()), frames.size_bytes()}});

  const uint64_t state = python_.thread_state(space_, own_tid);
  record::ThreadDetail detail{.own_tid = own_tid};
  detail.holds_gil = state != 0 && python_.holds_gil(space_, state);
  if (state != 0 && python_.is_collecting(space_, state)) detail.python_tags = record::kCollecting;
  if (state != 0 && thread.state == 'S' &&
      python_.is_in_gil(space_, state, thread.registers.values[machine_.call_arguments[0]]))
    detail.python_tags = record::kAwaitsGil;
  note_lock(space_, machine_, thread.registers, detail);
  sink_.add(detail);
  if (state != 0) add_python_frames(state);

  constexpr size_t kMostNamed = 128;
  for (const Frame& frame : frames.first(std::min(frames.size(), kMostNamed))) add_names(frame);
}

// Where no file will be there to name a frame, memory has to.
void Recorder::add_names(const Frame& frame) {
  const uint64_t address = frame.pc - ((frame.flags & record::kInterrupted) != 0 ? 0 : 1);
  const Module* module = space_.module_at(address);
  if (module == nullptr) return;
  if (module->deleted) {
    const DynamicSymbols::Symbol symbol = DynamicSymbols(space_, *module).function_at(address);
    if (symbol.name.empty()) return;
    sink_.add(record::Symbol{symbol.address, symbol.size}, {terminated(symbol.name)});
  } else if (module->path == kVdso && !has_vdso_) {
    has_vdso_ = true;
    add_module_image(sink_, space_, *module);
  }
}

void Recorder::add_python_frames(uint64_t state) {
  PythonWalk walk(space_, python_.layout(), state);
  for (PythonFrame frame; walk.next(frame);) add_python_frame(frame);
}

void Recorder::add_python_frame(const PythonFrame& frame) {
  sink_.add(record::PythonFrame{frame.anchor, python_.line(space_, frame)},
            {terminated(python_.function(space_, frame.code, scratch_.function)),
             terminated(python_.file(space_, frame.code, scratch_.file)), bytes_of(frame.address)});
}

void Recorder::add_reasons(const Registers& registers, int32_t own_tid) {
  constexpr char kNul = '\0';
  for (const Module& module : modules_) {
    if (module.path.find("/libc") == std::string_view::npos) continue;
    // It points to a size and then the text.
    const uint64_t words = space_.peek(DynamicSymbols(space_, module).find("__abort_msg").address);
    if (words != 0)
      sink_.add(record::LastWords{}, {as_bytes(space_.string_at(words + 4, 2048)), bytes_of(kNul)});
  }
  const CppException thrown =
      find_cpp_exception(space_, machine_, {space_, machine_, &scratch_.cache, registers});
  if (!thrown.type.empty()) {
    sink_.add(record::Exception{record::Exception::cpp, record::Exception::handled},
              {as_bytes(thrown.type), bytes_of(kNul), as_bytes(thrown.message), bytes_of(kNul),
               bytes_of(kNul)});
  } else if (const uint64_t state = python_.thread_state(space_, own_tid)) {
    add_exception(handled_exception(space_, python_.layout(), state), record::Exception::handled);
  }
}

void Recorder::add_exception(uint64_t exception, record::Exception::Link link) {
  for (PythonException own(space_, python_, exception, link); own; own.next()) {
    ValueText type;
    type << own.type_name();
    sink_.add(record::Exception{record::Exception::python, own.link()},
              {terminated(type.view()), terminated(own.message(scratch_.file)),
               terminated(own.carried_traceback(scratch_.long_text))});
    for (const PythonFrame& frame : own.frames(scratch_.traceback)) add_python_frame(frame);
  }
}

void add_module(record::Sink& sink, const Module& module) {
  sink.add(record::Module{module.start, module.end, module.bias, module.fingerprint,
                          static_cast<uint32_t>(module.build_id.size()), module.deleted},
           {module.build_id, terminated(module.path)});
}

void add_module_image(record::Sink& sink, AddressSpace& space, const Module& module) {
  const auto header = space.peek<Elf64_Ehdr>(module.start);
  const uint64_t size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
  sink.add(record::ModuleImage{module.start}, {space.view(module.start, size)});
}

Registers registers_of(const Machine& machine, const BlockedCall& call) {
  Registers registers;
  if (call.pc == 0) return registers;
  set(registers, machine.pc, call.pc);
  set(registers, machine.sp, call.sp);
  for (size_t i = 0; call.number >= 0 && i < call.arguments.size(); ++i) {
    set(registers, machine.call_arguments[i], call.arguments[i]);
  }
  return registers;
}

}  // namespace sonde::unwind
