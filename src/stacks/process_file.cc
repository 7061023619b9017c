#include "stacks/process_file.h"

#include <algorithm>

#include "base/text.h"
#include "record/reader.h"
#include "unwind/machine.h"

namespace sonde::stacks {
namespace {

using record::Type;
using Records = std::span<const record::Record>;

template <size_t kSize>
std::string to_string(const std::array<char, kSize>& text) {
  return {text.begin(), std::ranges::find(text, '\0')};
}

void read_identity(Cursor cursor, Process& process) {
  const auto raw = cursor.read<record::Process>();
  process.pid = raw.pid;
  process.parent = raw.parent;
  if (raw.rank >= 0) process.rank = raw.rank;
  process.launcher = raw.launcher;
  process.inherits_rank = raw.inherits_rank != 0;
  process.machine = raw.machine;
  process.time_ns = raw.time_ns;
  process.host = cursor.string();
  process.program = cursor.string();
  for (const std::string_view word : split(as_text(cursor.bytes(cursor.remaining())), '\0')) {
    process.command.emplace_back(word);
  }
}

Module read_module(Cursor cursor) {
  const auto raw = cursor.read<record::Module>();
  Module module{.start = raw.start,
                .end = raw.end,
                .fingerprint = raw.fingerprint,
                .deleted = raw.deleted != 0};
  if (raw.fingerprint != 0) module.bias = raw.bias;
  module.build_id = to_hex(cursor.bytes(raw.build_id_size));
  module.path = cursor.string();
  return module;
}

Thread read_thread(Cursor cursor, const Process& process) {
  const auto raw = cursor.read<record::Thread>();
  Thread thread{raw.tid, to_string(raw.name), raw.state, to_string(raw.wait_channel)};
  if (thread.wait_channel == "0") thread.wait_channel.clear();
  thread.end = raw.end;
  thread.registers = raw.registers;
  thread.frames.reserve(cursor.remaining() / sizeof(record::Frame));
  while (cursor.remaining() >= sizeof(record::Frame)) {
    Frame& frame = thread.frames.emplace_back(Frame{cursor.read<record::Frame>()});
    frame.module = process.module_at(frame.pc - (frame.is_exact() ? 0 : 1));
  }
  return thread;
}

// Reads the records behind a snapshot's header, and returns its faults.
std::vector<record::Fault> read_snapshot(Records records, const Blob& content, Process& process,
                                         Warnings& warnings) {
  std::vector<record::Fault> faults;
  std::string maps;
  std::optional<record::SnapshotEnd> end;
  for (const record::Record& record : records) {
    Cursor cursor(record.payload);
    if (record.type == Type::snapshot || end) break;
    if (record.type == Type::fault) faults.push_back(cursor.read<record::Fault>());
    if (record.type == Type::module) process.modules.push_back(read_module(cursor));
    if (record.type == Type::thread) process.threads.push_back(read_thread(cursor, process));
    if (record.type == Type::maps) maps += as_text(record.payload);
    if (record.type == Type::snapshot_end) end = cursor.read<record::SnapshotEnd>();
    if (record.type != Type::module_image) continue;
    if (const int32_t index = process.module_at(cursor.read<record::ModuleImage>().start);
        index >= 0) {
      process.modules[index].image = {cursor.bytes(cursor.remaining()), content.owner};
    }
  }
  process.mappings = parse_mappings(maps);
  if (!end) {
    warnings.add(process.source +
                 ": the process ended while it was recorded; threads may be missing");
  } else if (end->threads_left_out + end->modules_left_out > 0) {
    warnings.add(fmt::format("{}: {} and {} are past the agent's limits and were left out",
                             process.source, counted(end->threads_left_out, "thread"),
                             counted(end->modules_left_out, "module")));
  }
  return faults;
}

// The fault that interrupted this frame, if any. `faults` are newest first.
const record::Fault* fault_at(const Frame& frame, const Thread& thread,
                              const std::vector<record::Fault>& faults,
                              const unwind::Machine& machine) {
  const record::Fault* found = nullptr;
  for (const record::Fault& fault : faults) {
    if (fault.tid != thread.tid || fault.registers.values[machine.pc] != frame.pc ||
        fault.registers.values[machine.sp] != frame.sp) {
      continue;
    }
    if (found == nullptr && fault.returned == 0) found = &fault;
    // A handler that raises its signal again and returns: the copy arrives at the same place.
    if (found != nullptr && found->code <= 0 && fault.code > 0 && fault.signal == found->signal) {
      return &fault;
    }
  }
  return found;
}

// Cuts a crashed thread's stack down to its first fault: what runs above that is a handler.
const record::Fault* trim_to_fault(Thread& thread, const std::vector<record::Fault>& faults,
                                   const unwind::Machine& machine) {
  for (size_t i = thread.frames.size(); i-- > 0;) {
    if ((thread.frames[i].flags & record::kInterrupted) == 0) continue;
    const record::Fault* fault = fault_at(thread.frames[i], thread, faults, machine);
    if (fault == nullptr) continue;
    thread.frames.erase(thread.frames.begin(), thread.frames.begin() + static_cast<ptrdiff_t>(i));
    thread.crashed = true;
    thread.registers = fault->registers;
    thread.signal = {fault->signal, fault->code, fault->address,
                     static_cast<uint8_t>(fault->access), fault->sender};
    return fault;
  }
  return nullptr;
}

void mark_crash(const record::Snapshot& snapshot, std::vector<record::Fault> faults,
                Process& process) {
  const unwind::Machine* machine = unwind::find_machine(process.machine);
  if (machine == nullptr) return;
  std::ranges::sort(faults, std::greater(), &record::Fault::serial);
  const record::Fault* first = nullptr;
  for (Thread& thread : process.threads) {
    const record::Fault* fault = trim_to_fault(thread, faults, *machine);
    if (fault == nullptr || (first != nullptr && first->serial < fault->serial)) continue;
    first = fault;
    process.signal = thread.signal;
    std::swap(thread, process.threads.front());
  }
  if (!process.signal && snapshot.signal != 0) process.signal = Signal{snapshot.signal};
  process.final_signal = snapshot.signal;
  if (snapshot.reason == record::Reason::handed_over) {
    process.aftermath = Aftermath::handler_never_returned;
  } else if (snapshot.reason == record::Reason::exit_in_handler) {
    process.aftermath = Aftermath::handler_exited;
  } else if (first != nullptr && first->serial != snapshot.serial) {
    process.aftermath = Aftermath::died_in_handler;
  }
}

// The index of the snapshot that shows the process's end, if it crashed.
std::optional<size_t> find_crash(Records records) {
  std::optional<size_t> handed_over;
  uint64_t serial = 0;
  for (size_t i = 0; i < records.size(); ++i) {
    Cursor cursor(records[i].payload);
    if (records[i].type == Type::snapshot) {
      const auto snapshot = cursor.read<record::Snapshot>();
      if (snapshot.reason == record::Reason::crash ||
          snapshot.reason == record::Reason::exit_in_handler)
        return i;
      if (snapshot.reason != record::Reason::handed_over) continue;
      handed_over = i;
      serial = snapshot.serial;
    } else if (records[i].type == Type::exit ||
               (records[i].type == Type::recovered &&
                cursor.read<record::Recovered>().serial == serial)) {
      handed_over.reset();
    }
  }
  return handed_over;
}

}  // namespace

Process parse_process_file(const std::string& path, const Blob& content, Warnings& warnings) {
  const std::vector<record::Record> records = record::read_records(path, content.bytes, warnings);
  if (records.empty() || records[0].type != Type::process) fail("{}: it names no process", path);
  Process process{.source = path, .marks_signal_frames = true};
  read_identity(Cursor(records[0].payload), process);
  for (const record::Record& record : records) {
    if (record.type == Type::exit)
      process.exit_status = Cursor(record.payload).read<record::Exit>().status;
    if (record.type == Type::job) process.job = Cursor(record.payload).read<record::Job>();
  }
  if (const std::optional<size_t> index = find_crash(records)) {
    const auto snapshot = Cursor(records[*index].payload).read<record::Snapshot>();
    process.time_ns = snapshot.time_ns;
    mark_crash(snapshot,
               read_snapshot(Records(records).subspan(*index + 1), content, process, warnings),
               process);
  }
  return process;
}

}  // namespace sonde::stacks
