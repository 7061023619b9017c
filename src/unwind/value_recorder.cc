#include "unwind/value_recorder.h"

#include <bit>
#include <csignal>
#include <utility>

#include "job/runtimes.h"
#include "record/secrets.h"
#include "record/values.h"
#include "unwind/eh_frame.h"
#include "unwind/instructions.h"
#include "unwind/python_exception.h"

namespace sonde::unwind {
namespace {

constexpr int kMostFramesWithValues = 48;
constexpr uint64_t kMostLocals = 128;

}  // namespace

ValueBudget ValueBudget::of(bool has_failed, int64_t job_size) {
  constexpr uint64_t kKiB = 1024;
  const uint64_t share = (uint64_t{256} << 20) / std::max<int64_t>(job_size, 1);
  if (has_failed) return {std::clamp(4 * share, 16 * kKiB, 256 * kKiB), std::min(share, 64 * kKiB)};
  if (share < 32 * kKiB) return {};
  return {std::min(share / 2, 64 * kKiB), std::min(share / 2, 64 * kKiB)};
}

ValueRecorder::ValueRecorder(AddressSpace& space, const Machine& machine, const Python& python,
                             record::Sink& sink, Recorder::Scratch& scratch,
                             MemoryPicker::Scratch& picking, const Options& options)
    : space_(space),
      machine_(machine),
      python_(python),
      sink_(sink),
      scratch_(scratch),
      picker_(space, sink, picking, options.environment_begin, options.environment_end),
      objects_(space, python),
      left_(static_cast<int64_t>(options.budget.first_thread)),
      for_others_(static_cast<int64_t>(options.budget.other_threads)) {}

void ValueRecorder::add_exception(uint64_t exception) {
  for (PythonException own(space_, python_, exception, {}); own; own.next()) {
    python_frames_ = 0;
    const std::span<PythonFrame> frames = own.frames(scratch_.traceback);
    for (const PythonFrame& frame : frames.first(std::min<size_t>(frames.size(), 128)))
      add_locals(frame);
  }
}

void ValueRecorder::add_thread(const Registers& registers, Bytes vectors, int32_t own_tid) {
  // One of many threads must not take all.
  constexpr int64_t kMostForAnother = 16 << 10;
  const bool is_first = for_others_ >= 0;
  if (const uint64_t state =
          python_.layout().has_objects ? python_.thread_state(space_, own_tid) : 0) {
    python_frames_ = 0;
    PythonWalk walk(space_, python_.layout(), state);
    PythonFrame frame;
    for (int depth = 0; depth < 128 && left_ > 0 && walk.next(frame); ++depth) add_locals(frame);
  }
  if (registers.known != 0 && left_ > 0) add_native_frames(registers, vectors);
  left_ -= static_cast<int64_t>(
      picker_.take(std::clamp<int64_t>(left_, 0, is_first ? INT64_MAX : kMostForAnother)));
  if (is_first) left_ = std::exchange(for_others_, -1);
}

void ValueRecorder::add_native_frames(const Registers& registers, Bytes vectors) {
  constexpr size_t kDeepest = 512;
  std::array<Registers, 6> innermost = {};
  Unwinder unwinder(space_, machine_, &scratch_.cache, registers);
  size_t count = 0;
  for (size_t depth = 0; depth < kDeepest && count < kMostFramesWithValues && left_ > 0; ++depth) {
    const Frame frame = unwinder.frame();
    const Registers own = unwinder.registers();
    const bool has_caller = unwinder.step();
    const Module* module = space_.module_at(frame.pc);
    if (module != nullptr && is_users(*module)) {
      add_frame(own, has_caller ? unwinder.frame().sp : 0, vectors);
      if (count < innermost.size()) innermost[count] = own;
      ++count;
    }
    const bool is_trampoline = (frame.flags & record::kSignalReturn) != 0;
    vectors = is_trampoline ? vectors_in_signal_frame(space_, machine_, frame.sp) : Bytes();
    if (!has_caller) break;
  }
  // Behind all the frames' own memory, which matters more.
  for (const Registers& own : std::span(innermost).first(std::min(count, innermost.size()))) {
    for (unsigned number = 0; number < machine_.pc; ++number) {
      if (is_known(own, number) && number != machine_.sp) picker_.follow(own.values[number]);
    }
    want_statics(*space_.module_at(own.values[machine_.pc]), own.values[machine_.pc]);
  }
}

// Of a frame with large arrays, both ends are kept. Arguments may be above it, and a leaf's
// variables below.
void ValueRecorder::add_frame(const Registers& registers, uint64_t cfa, Bytes vectors) {
  constexpr uint64_t kMargin = 128;
  const auto end_size = std::clamp<uint64_t>(left_ / 16, 512, 16 << 10);
  const uint64_t sp = registers.values[machine_.sp];
  const uint64_t size = cfa >= sp ? cfa - sp : 0;
  sink_.add(record::FrameState{cfa, registers}, {vectors});
  left_ -= sizeof(record::FrameState);
  picker_.want(sp + size - std::min(size, end_size), std::min(size, end_size) + kMargin);
  picker_.want(sp - kMargin, std::min(size, end_size) + kMargin);
}

// What the function's code refers to, and then the start of the module's data.
void ValueRecorder::want_statics(const Module& module, uint64_t pc) {
  constexpr uint64_t kReach = 8192;
  Fde fde;
  if (!find_fde(space_, module, pc - 1, fde)) return;
  const uint64_t begin = std::max(fde.begin, align_down(pc - kReach, 4));
  DataReferences references(machine_, space_.view(begin, std::min(fde.end, pc + kReach) - begin),
                            begin);
  while (const uint64_t address = references.next()) {
    if (address > module.dynamic && address < module.end) picker_.want(address, 256);
  }
  if (module.dynamic != 0)
    picker_.want(module.dynamic, std::min(module.end - module.dynamic, 2 * kReach), 1);
}

void ValueRecorder::add_locals(const PythonFrame& frame) {
  constexpr uint32_t kIsFunction = 1;
  constexpr uint32_t kStarArguments = 4 | 8;
  const PythonLayout& layout = python_.layout();
  const std::string_view file = python_.file(space_, frame.code, scratch_.file);
  if (job::owner_of_source(file) != job::Owner::user && file != "<string>") return;
  ++python_frames_;
  const bool is_old = layout.minor < 11;
  const auto flags = space_.peek<uint32_t>(frame.code + (is_old ? 36 : 48));
  if ((flags & kIsFunction) == 0) return add_globals(frame);
  const auto [positional, only_positional, only_named] = space_.peek<std::array<uint32_t, 3>>(
      frame.code + (is_old ? 16 : layout.code_first_line - 16));
  const uint64_t arguments = positional + only_named + std::popcount(flags & kStarArguments);
  // Before 3.11, the names of cells and of free variables have tuples of their own.
  const std::array<uint64_t, 3> tuples =
      is_old ? std::array<uint64_t, 3>{72, 88, 80} : std::array<uint64_t, 3>{layout.code_file - 16};
  uint64_t slot = 0;
  for (const uint64_t offset : std::span(tuples).first(is_old ? 3 : 1)) {
    const uint64_t names = space_.peek(frame.code + offset);
    for (uint64_t i = 0; i < objects_.size(names) && slot < kMostLocals; ++i, ++slot) {
      uint64_t object = align_down(space_.peek(frame.address + layout.frame_locals + 8 * slot), 4);
      if (objects_.type_name(object) == "cell") object = space_.peek(object + 16);
      add_variable(frame, objects_.item(names, i), object, slot < arguments);
    }
  }
}

void ValueRecorder::add_globals(const PythonFrame& frame) {
  constexpr job::Words kNoData = "module function builtin_function_or_method";
  const uint32_t minor = python_.layout().minor;
  if (python_.function(space_, frame.code, scratch_.function) != "<module>") return;
  const uint64_t globals = space_.peek(frame.address + (minor < 11 ? 48 : minor == 11 ? 8 : 24));
  PythonObjects::Entry entry;
  for (uint64_t at = 0; at < 4 * kMostLocals && objects_.next_entry(globals, at, entry);) {
    if (!kNoData.has(objects_.type_name(entry.value)) &&
        !objects_.is(entry.value, PythonObjects::type) &&
        !python_.text(space_, entry.key, scratch_.function).starts_with("__"))
      add_variable(frame, entry.key, entry.value, false);
  }
}

void ValueRecorder::add_variable(const PythonFrame& frame, uint64_t name, uint64_t object,
                                 bool is_argument) {
  constexpr int kMostWithAttributes = 3;
  if (object == 0 || left_ <= 0) return;
  ValueText value;
  objects_.describe(object, value);
  const std::string_view own_name = python_.text(space_, name, scratch_.function);
  add_text({frame.address, is_argument}, own_name, object, value);
  if (value.view().starts_with('<') && python_frames_ <= kMostWithAttributes)
    add_attributes(frame, own_name, object);
}

// Only those that are plain data.
void ValueRecorder::add_attributes(const PythonFrame& frame, std::string_view owner,
                                   uint64_t object) {
  PythonObjects::Entry entry;
  for (uint64_t at = 0;
       at < kMostLocals && left_ > 0 && objects_.next_attribute(object, at, entry);) {
    std::array<char, 128> buffer;
    ValueText name;
    ValueText value;
    name << owner << "." << python_.text(space_, entry.key, buffer);
    objects_.describe(entry.value, value);
    if (!value.view().starts_with('<') && value.view() != "{}")
      add_text({frame.address, 0, 1}, name.view(), entry.value, value);
  }
}

void ValueRecorder::add_text(const record::PythonVariable& variable, std::string_view name,
                             uint64_t object, ValueText& value) {
  ValueText type;
  type << objects_.type_name(object);
  record::hide_passwords({const_cast<char*>(value.c_str()), value.view().size()});
  sink_.add(variable, {record::terminated(name), record::terminated(type.view()),
                       record::terminated(value.view())});
  left_ -= std::ssize(value.view()) + 64;
}

Bytes vectors_in_signal_frame(AddressSpace& space, const Machine& machine, uint64_t sp) {
  return vectors_in_context(space, machine, sp + (machine.is_x86() ? 0 : sizeof(siginfo_t)));
}

Bytes vectors_in_context(AddressSpace& space, const Machine& machine, uint64_t context) {
  constexpr uint32_t kArmVectorsMagic = 0x46508001;
  constexpr uint64_t kArmRecords = 176 + 288;
  if (machine.is_x86())
    return space.view(space.peek(context + 224) + 160, 16 * record::FrameState::kVectorSize);
  if (space.peek<uint32_t>(context + kArmRecords) != kArmVectorsMagic) return {};
  return space.view(context + kArmRecords + 16, 32 * record::FrameState::kVectorSize);
}

}  // namespace sonde::unwind
