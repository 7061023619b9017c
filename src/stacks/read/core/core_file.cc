#include "stacks/read/core/core_file.h"

#include <sys/stat.h>

#include <csignal>

#include "base/text.h"
#include "record/writer.h"
#include "stacks/read/core/core_space.h"
#include "stacks/read/core/first_fault.h"
#include "stacks/read/process_file.h"
#include "unwind/value_recorder.h"

namespace sonde::stacks {
namespace {

void warn_if_cut(const elf::Image& image, Warnings& warnings) {
  uint64_t needed = 0;
  for (const elf::Segment& segment : image.segments()) {
    if (segment.file_size > 0) needed = std::max(needed, segment.offset + segment.file_size);
  }
  if (needed <= image.bytes().size()) return;
  warnings.add(
      fmt::format("{}: cut off at {} of {} bytes, by 'ulimit -c' or a full disk; stacks "
                  "go as far as it does",
                  image.path(), image.bytes().size(), needed));
}

void introduce(const elf::Image& image, const CoreNotes& notes, CoreSpace& space,
               record::Writer& out) {
  // The kernel puts the environment just below the program's name.
  const std::string_view block = as_text(space.before(notes.auxiliary_value(AT_EXECFN), 1 << 20));
  const record::Placement placement = record::placement_in_environment(block);
  std::string_view host = record::find_variable(block, "SLURMD_NODENAME");
  if (host.empty()) host = record::find_variable(block, "HOSTNAME");
  out.introduce({0, notes.pid, notes.parent, placement.rank, image.machine(), placement.launcher},
                std::string(host), space.program().empty() ? notes.name : space.program(),
                {notes.arguments});
  out.add(record::PlacementRecord{placement});
}

int64_t modified_ns(const std::string& path) {
  struct stat status = {};
  stat(path.c_str(), &status);
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

void add_frame_pointers(unwind::Unwinder unwinder, const unwind::Machine& machine, Core& core) {
  for (size_t depth = 0; depth < unwind::kMostFrames && (depth == 0 || unwinder.step()); ++depth) {
    if (!unwind::is_known(unwinder.registers(), machine.fp)) continue;
    core.frame_pointers.emplace(unwinder.frame().sp, unwinder.registers().values[machine.fp]);
  }
}

void add_reasons(CoreSpace& space, const unwind::Machine& machine, const record::Fault& fault,
                 unwind::Recorder& recorder, record::Writer& out) {
  record::Circumstances circumstances;
  if (fault.signal == SIGILL)
    space.copy(fault.registers.values[machine.pc], circumstances.instruction);
  out.add(circumstances);
  recorder.add_reasons(fault.registers, fault.tid);
}

void add_values(CoreSpace& space, const unwind::Machine& machine, const unwind::Python& python,
                const CoreNotes& notes, unwind::Recorder::Scratch& scratch, record::Writer& out) {
  constexpr uint64_t kHalf = unwind::MemoryPicker::kLargestBudget / 2;
  const auto picking = std::make_unique<unwind::MemoryPicker::Scratch>();
  unwind::ValueRecorder values(space, machine, python, out, scratch, *picking, {{kHalf, kHalf}});
  for (const record::Thread& thread : notes.threads)
    values.add_thread(thread.registers, &thread == notes.threads.data() ? notes.vectors : Bytes(),
                      thread.tid);
}

}  // namespace

bool is_core(std::string_view head) {
  return head.starts_with(ELFMAG) && Cursor(as_bytes(head), EI_NIDENT).u16() == ET_CORE;
}

Core read_core(const elf::Image& image, const CoreOptions& options, Resolver& resolver,
               Warnings& warnings) {
  const std::string& path = image.path();
  const unwind::Machine* machine = unwind::find_machine(image.machine());
  if (image.type() != ET_CORE) fail("{}: not a core dump", path);
  if (image.machine() == EM_CUDA) fail("{}: a core dump of a GPU; sonde analyze reads it", path);
  if (machine == nullptr || !image.is_64_bit()) {
    fail("{}: a core dump of {}; sonde unwinds x86-64 and AArch64", path,
         elf::machine_name(image.machine()));
  }
  warn_if_cut(image, warnings);
  const CoreNotes notes = read_core_notes(image, *machine);
  if (notes.threads.empty()) fail("{}: the part that lists the threads is missing", path);
  CoreSpace space(image, notes, options.executable, resolver);

  Core core{.files = notes.files};
  record::Writer out;
  introduce(image, notes, space, out);
  const bool crashed = notes.fault.signal != 0;
  out.add(record::Snapshot{modified_ns(path),
                           crashed ? record::Reason::crash : record::Reason::asked,
                           notes.fault.signal, notes.fault.serial});
  const std::optional<record::Fault> first = find_first_fault(space, *machine, notes.fault);
  if (crashed) out.add(notes.fault);
  if (first) out.add(*first);
  const unwind::Python python(space, *machine, space.modules());
  const auto scratch = std::make_unique<unwind::Recorder::Scratch>();
  unwind::Recorder recorder(space, *machine, space.modules(), python, out, *scratch);
  for (const record::Thread& thread : notes.threads) {
    recorder.add_thread(thread, thread.tid);
    if (!options.frame_pointers) continue;
    add_frame_pointers({space, *machine, &scratch->cache, thread.registers}, *machine, core);
  }
  if (crashed) add_reasons(space, *machine, first.value_or(notes.fault), recorder, out);
  add_values(space, *machine, python, notes, *scratch, out);
  out.add(record::SnapshotEnd{});

  core.process = parse_process_file(path, Blob::of(out.content()), warnings)[0];
  core.process.mappings = space.mappings();
  for (Module& module : core.process.modules) {
    const Module* source = space.source_of(module.start);
    if (source == nullptr) continue;
    module.open_path = source->open_path;
    module.mappings = source->mappings;
  }
  if (core.process.modules.empty() || space.program().empty()) {
    warnings.add(path + ": its program is not found; name it with --exe_file");
  }
  return core;
}

}  // namespace sonde::stacks
