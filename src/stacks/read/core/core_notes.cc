#include "stacks/read/core/core_notes.h"

#include <csignal>

#include "base/text.h"
#include "elf/identity.h"
#include "stacks/read/kernel_registers.h"

namespace sonde::stacks {
namespace {

std::string fixed_text(Bytes field) {
  const std::string_view text = as_text(field);
  return std::string(trim(text.substr(0, text.find('\0'))));
}

// Offsets are those of elf_prstatus, which both machines share.
void read_status(Bytes data, const unwind::Machine& machine, CoreNotes& notes) {
  record::Thread thread{Cursor(data, 32).read<int32_t>()};
  Cursor set(data, 112);
  thread.registers = from_register_set(machine, set.bytes(set.remaining()));
  if (notes.threads.empty()) {
    const int signal = Cursor(data, 12).u16();
    notes.fault = {.serial = 1,
                   .tid = thread.tid,
                   .signal = signal == SIGSTOP ? 0 : signal,
                   .code = record::kUnknownCode,
                   .registers = thread.registers};
  }
  notes.threads.push_back(thread);
}

void read_signal(Bytes data, record::Fault& fault) {
  if (Cursor(data).read<int32_t>() != fault.signal) return;
  fault.code = Cursor(data, 8).read<int32_t>();
  if (fault.code > 0) {
    fault.address = Cursor(data, 16).u64();
  } else {
    fault.sender = Cursor(data, 16).read<int32_t>();
  }
}

// elf_prpsinfo.
void read_process(Bytes data, CoreNotes& notes) {
  notes.pid = Cursor(data, 24).read<int32_t>();
  notes.parent = Cursor(data, 28).read<int32_t>();
  notes.name = fixed_text(Cursor(data, 40).bytes(16));
  notes.arguments = fixed_text(Cursor(data, 56).bytes(80));
}

std::vector<Mapping> read_files(Cursor names) {
  const uint64_t count = std::min(names.u64(), names.remaining());
  const uint64_t page = names.u64();
  std::vector<Mapping> files;
  for (Cursor ranges = names.take(count * 24); !ranges.at_end();) {
    const auto [begin, end, offset] = ranges.read<std::array<uint64_t, 3>>();
    std::string_view path = names.string();
    const bool deleted = take_deleted_marker(path);
    if (begin < end) {
      files.push_back({{begin, end}, offset * page, kAccessUnknown, deleted, std::string(path)});
    }
  }
  std::ranges::stable_sort(files, {}, &Mapping::begin);
  return files;
}

void read_note(const elf::Note& note, const unwind::Machine& machine, CoreNotes& notes) {
  if (note.type == NT_PRSTATUS) read_status(note.data, machine, notes);
  if (note.type == NT_SIGINFO && notes.threads.size() == 1) read_signal(note.data, notes.fault);
  if (note.type == NT_FPREGSET && notes.threads.size() == 1)
    notes.vectors =
        machine.is_x86() ? Cursor(note.data, 160).bytes(256) : Cursor(note.data).bytes(512);
  if (note.type == NT_PRPSINFO) read_process(note.data, notes);
  if (note.type == NT_FILE) notes.files = read_files(Cursor(note.data));
  for (Cursor cursor(note.data); note.type == NT_AUXV && !cursor.at_end();) {
    const auto [key, value] = cursor.read<std::array<uint64_t, 2>>();
    notes.auxiliary.emplace(key, value);
  }
}

}  // namespace

CoreNotes read_core_notes(const elf::Image& core, const unwind::Machine& machine) {
  CoreNotes notes;
  uint64_t left = core.bytes().size();
  for (const elf::Segment& segment : core.segments()) {
    if (segment.type != PT_NOTE || core.stored(segment).size() > left) continue;
    left -= core.stored(segment).size();
    Cursor cursor(core.stored(segment));
    for (elf::Note note; next_note(cursor, 4, note);) {
      if (note.owner == "CORE") read_note(note, machine, notes);
    }
  }
  return notes;
}

}  // namespace sonde::stacks
