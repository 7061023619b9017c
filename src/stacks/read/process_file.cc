#include "stacks/read/process_file.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/text.h"
#include "record/profile.h"
#include "stacks/read/failure_records.h"
#include "stacks/read/snapshot_records.h"
#include "unwind/machine.h"

namespace sonde::stacks {
namespace {

using record::Type;
using Records = std::span<const record::Record>;

// So that differences of damaged times cannot overflow.
int64_t plausible(int64_t time_ns) { return std::clamp<int64_t>(time_ns, 0, INT64_MAX / 2); }

void read_identity(Cursor cursor, Process& process) {
  const auto raw = cursor.read<record::Process>();
  process.pid = raw.pid;
  process.parent = raw.parent;
  if (raw.rank >= 0) process.rank = raw.rank;
  process.inherits_rank = raw.inherits_rank != 0;
  process.placement = {
      .rank = raw.rank, .launcher = raw.launcher, .is_inherited = raw.inherits_rank};
  process.machine = raw.machine;
  process.time_ns = plausible(raw.time_ns);
  process.host = cursor.string();
  process.program = cursor.string();
  for (const std::string_view word : split(as_text(cursor.bytes(cursor.remaining())), '\0')) {
    process.command.emplace_back(word);
  }
}

// A program that copies its launcher's rank into RANK is still a rank of that launcher.
void read_placement(Cursor cursor, Process& process) {
  auto next = cursor.read<record::Placement>();
  const record::Placement known = process.placement;
  if (next.rank == known.rank && known.rank >= 0) next.launcher = known.launcher;
  process.has_changed_rank |= known.is_late != 0 && known.rank >= 0 && next.rank != known.rank &&
                              next.launcher == known.launcher;
  process.placement = next;
}

std::shared_ptr<const Supervision> read_supervision(Records records) {
  if (std::ranges::count(records, Type::job, &record::Record::type) == 0) return nullptr;
  Supervision seen;
  for (const record::Record& record : records) {
    Cursor cursor(record.payload);
    if (record.type == Type::job) seen.job = cursor.read<record::Job>();
    if (record.type == Type::idle) {
      const auto idle = cursor.read<record::Idle>();
      seen.idle.push_back({idle.pid, plausible(idle.begin_ns), plausible(idle.end_ns)});
    }
    if (record.type != Type::watch) continue;
    seen.watch = cursor.read<record::Watch>();
    seen.pid_space = cursor.string();
    seen.visible_devices = cursor.string();
  }
  for (int64_t* time : {&seen.job.ending_ns, &seen.watch.written_ns, &seen.watch.ended_ns,
                        &seen.watch.interrupted_ns, &seen.watch.silent_since_ns})
    *time = plausible(*time);
  return std::make_shared<const Supervision>(std::move(seen));
}

// The records that stand outside snapshots.
void read_fact(const record::Record& record, Process& process) {
  Cursor cursor(record.payload);
  if (record.type == Type::placement) read_placement(cursor, process);
  if (record.type == Type::exit) {
    const auto exit = cursor.read<record::Exit>();
    process.exit_status = exit.status;
    process.exit_ns = plausible(exit.time_ns);
    process.exit_source = process.source;
  }
  if (record.type == Type::observation) {
    process.observation = cursor.read<record::Observation>();
    process.placement.job_size =
        std::max(process.placement.job_size, process.observation->job_size);
    process.why_no_stacks = cursor.string();
  }
  if (record.type == Type::file_lock) {
    process.file_lock = std::make_shared<const FileLock>(
        FileLock{cursor.read<record::FileLock>().holder, std::string(cursor.string()),
                 std::string(cursor.string())});
  }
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
    if (fault->code == record::kUnknownCode) thread.signal->code.reset();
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

// A crash begins before the program's handler runs, however long that takes.
void date_from_handover(Records earlier, Process& process) {
  for (const record::Record& record : earlier) {
    if (record.type != Type::snapshot) continue;
    const auto snapshot = Cursor(record.payload).read<record::Snapshot>();
    if (snapshot.reason == record::Reason::handed_over)
      process.time_ns = plausible(snapshot.time_ns);
  }
}

bool is_agents(const Process& process, const Frame& frame) {
  const std::string_view name =
      frame.module >= 0 ? base_name(process.modules[frame.module].path) : "";
  return name == record::kAgentName || name == record::kHeapLibraryName;
}

// Its wrappers of the C library's and of Python's functions stand between two frames of the job's.
void drop_agents_wrappers(const Process& process, Thread& thread) {
  std::vector<Frame>& frames = thread.frames;
  for (size_t i = 1; i + 1 < frames.size(); ++i) {
    if (is_agents(process, frames[i]) && !is_agents(process, frames[i - 1]) &&
        !is_agents(process, frames[i + 1]) && (frames[i + 1].flags & record::kSignalReturn) == 0)
      frames.erase(frames.begin() + static_cast<ptrdiff_t>(i));
  }
}

// A thread may be found in the agent's handler: held for a crash, or sleeping on after a snapshot.
void drop_agents_frames(const Process& process, Thread& thread) {
  while (true) {
    const auto first = std::ranges::find_if_not(
        thread.frames, [&](const Frame& frame) { return is_agents(process, frame); });
    if (first == thread.frames.begin() || thread.frames.end() - first < 2 ||
        (first->flags & record::kSignalReturn) == 0) {
      return;
    }
    thread.frames.erase(thread.frames.begin(), first + 1);
    thread.registers = {};
    thread.detail.lock = 0;
    thread.detail.lock_owner = 0;
  }
}

bool is_same_sample(const Thread& a, const Thread& b) {
  const auto is_same = [](const Frame& x, const Frame& y) {
    return x.pc == y.pc && x.sp == y.sp &&
           (!x.is_given || x.levels->back().line == y.levels->back().line);
  };
  return a.state == b.state && a.detail.lock == b.detail.lock &&
         a.detail.lock_owner == b.detail.lock_owner &&
         std::ranges::equal(a.frames, b.frames, is_same) &&
         std::ranges::equal(a.python_frames, b.python_frames, is_same);
}

// A thread that has not moved between two looks says as much in one.
void keep_as_earlier(Process& process) {
  const size_t known = process.earlier.size();
  if (known == 0) return process.earlier.swap(process.threads);
  std::unordered_map<int64_t, size_t> latest;
  for (size_t i = 0; i < known; ++i) latest[process.earlier[i].tid.value_or(0)] = i;
  for (Thread& thread : process.threads) {
    const auto before = latest.find(thread.tid.value_or(0));
    if (before == latest.end() || !is_same_sample(process.earlier[before->second], thread))
      process.earlier.push_back(std::move(thread));
  }
}

void read_live_snapshots(Records records, Process& process, Warnings& warnings) {
  Records last;
  std::map<int64_t, record::Usage> usage;
  for (size_t i = 0; i < records.size(); ++i) {
    Cursor cursor(records[i].payload);
    if (records[i].type == Type::usage) {
      const auto part = cursor.read<record::Usage>();
      record::Usage& sum = usage[part.own_tid];
      constexpr int64_t kMost = int64_t{1} << 60;
      for (const auto field :
           {&record::Usage::elapsed_ns, &record::Usage::cpu_ns, &record::Usage::io_bytes}) {
        sum.*field = std::min(sum.*field + std::clamp<int64_t>(part.*field, 0, kMost), kMost);
      }
    }
    const auto snapshot = cursor.read<record::Snapshot>();
    if (records[i].type != Type::snapshot || !is_live(snapshot.reason)) continue;
    keep_as_earlier(process);
    last = records.subspan(i + 1);
    read_snapshot(last, process, warnings);
    process.is_live = true;
    process.was_terminated = snapshot.reason == record::Reason::terminated;
    process.time_ns = plausible(snapshot.time_ns);
    if (process.was_terminated) process.sigterm_ns = process.time_ns;
  }
  read_modules(last, ModuleChoice::used, process);
  process.values = read_values(last, process.machine);
  for (Thread& thread : process.threads) thread.usage = usage[thread.detail.own_tid];
  // The agent starts with the thread that answers.
  std::ranges::stable_sort(process.threads, {}, [&](const Thread& thread) {
    return std::pair(thread.tid != process.pid, thread.tid);
  });
}

// The failing exits and exceptions. Each is a process of one thread.
std::vector<Process> read_asides(Records records, Warnings& warnings, const Process& process) {
  constexpr size_t kMostAsides = 64;
  std::vector<Process> asides;
  for (size_t i = records.size(); i-- > 0 && asides.size() < kMostAsides;) {
    const auto snapshot = Cursor(records[i].payload).read<record::Snapshot>();
    if (records[i].type != Type::snapshot || !is_of_one_thread(snapshot.reason)) continue;
    Process aside = process;
    aside.is_aside = true;
    aside.time_ns = plausible(snapshot.time_ns);
    read_snapshot(records.subspan(i + 1), aside, warnings);
    if (aside.threads.empty()) continue;
    read_modules(records.subspan(i + 1), ModuleChoice::used, aside);
    aside.failure = read_failure(records.first(i), records.subspan(i));
    aside.values = read_values(records.subspan(i + 1), aside.machine);
    std::erase_if(aside.threads[0].frames,
                  [&](const Frame& frame) { return is_agents(aside, frame); });
    asides.push_back(std::move(aside));
  }
  std::ranges::reverse(asides);
  return asides;
}

void mark_memory_alarm(Records records, Process& process) {
  const auto alarm = std::ranges::find(records, Type::memory_alarm, &record::Record::type);
  if (alarm == records.end()) return;
  process.is_aside = true;
  process.failure = std::make_shared<const Failure>(
      Failure{.reason = record::Reason::asked,
              .alarm = Cursor(alarm->payload).read<record::MemoryAlarm>()});
}

}  // namespace

std::vector<Process> parse_process_file(const std::string& path, const Blob& content,
                                        Warnings& warnings) {
  const std::vector<record::Record> records = record::read_records(path, content.bytes, warnings);
  if (records.empty() || records[0].type != Type::process) fail("{}: it names no process", path);
  std::vector<Process> found(1, {.source = path, .marks_signal_frames = true});
  Process& process = found[0];
  read_identity(Cursor(records[0].payload), process);
  for (const record::Record& record : records) read_fact(record, process);
  process.supervision = read_supervision(records);
  if (!process.observation && process.time_ns != 0) process.start_ns = process.time_ns;
  std::vector<Process> asides = read_asides(records, warnings, process);
  if (!asides.empty()) process.exit_source = path;
  if (const std::optional<size_t> index = find_crash(records)) {
    const auto snapshot = Cursor(records[*index].payload).read<record::Snapshot>();
    process.time_ns = plausible(snapshot.time_ns);
    const Records parts = Records(records).subspan(*index + 1);
    mark_crash(snapshot, read_snapshot(parts, process, warnings), process);
    read_modules(parts, ModuleChoice::all, process);
    process.failure = read_failure({}, Records(records).subspan(*index));
    process.values = read_values(parts, process.machine);
    if (process.aftermath != Aftermath::died)
      date_from_handover(Records(records).first(*index + 1), process);
  } else {
    read_live_snapshots(records, process, warnings);
    mark_memory_alarm(records, process);
  }
  process.for_each_thread([&](Thread& thread) {
    drop_agents_frames(process, thread);
    drop_agents_wrappers(process, thread);
  });
  std::ranges::move(asides, std::back_inserter(found));
  return found;
}

}  // namespace sonde::stacks
