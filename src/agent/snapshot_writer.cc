#include "agent/snapshot_writer.h"

#include <cstring>

#include "agent/children.h"
#include "agent/circumstances.h"
#include "agent/faults.h"
#include "agent/writes.h"
#include "record/values.h"
#include "unwind/python_exception.h"
#include "unwind/value_recorder.h"

namespace sonde::agent {
namespace {

using record::Reason;

constinit unwind::Recorder::Scratch scratch;
constinit unwind::MemoryPicker::Scratch picking;
constinit unwind::ValueRecorder::Options value_options;
bool records_values = false;

void add_maps(Journal& journal) {
  std::array<char, 16384> buffer;
  const File maps("/proc/self/maps");
  for (std::string_view text; !(text = maps.read(buffer)).empty();) {
    journal.append(record::Type::maps, as_bytes(text), {});
  }
}

class SnapshotWriter {
 public:
  SnapshotWriter(Journal& journal, const record::Snapshot& header, const unwind::Registers& own,
                 const Extras& extras)
      : journal_(journal), header_(header), own_(own), extras_(extras) {}

  // What follows pointers comes last, and each part is on disk before the next is tried.
  void write(std::span<const ThreadSlot> others, uint32_t left_out) {
    const bool has_failed = !record::is_live(header_.reason);
    const bool is_crash = has_failed && !record::is_of_one_thread(header_.reason);
    journal_.add(header_);
    if (is_crash) write_faults(journal_);
    scratch.cache.clear();
    unwind::Recorder recorder(space_, kMachine, space_.modules(), python_, journal_, scratch);
    record::Thread self = describe_own_thread();
    self.registers = own_;
    // It is running only to write this.
    if (!is_crash) self.state = 0;
    recorder.add_thread(self, self.tid);
    journal_.flush();
    for (const ThreadSlot& slot : others) recorder.add_thread(slot.thread, slot.thread.tid);
    if (is_crash) add_maps(journal_);
    journal_.flush();
    if (has_failed) add_reasons(recorder);
    if (records_values && extras_.has_values) add_values(has_failed, others);
    journal_.add(record::SnapshotEnd{left_out, space_.modules_left_out()});
  }

 private:
  void add_reasons(unwind::Recorder& recorder) {
    const std::optional<record::Fault> fault = first_open_fault();
    write_circumstances(
        journal_, fault && fault->signal == SIGILL ? fault->registers.values[kMachine.pc] : 0);
    write_fortran_message(journal_);
    write_failed_child(journal_, header_.signal);
    if (!extras_.words.empty())
      journal_.add(record::LastWords{record::LastWords::python},
                   {record::terminated(extras_.words)});
    if (extras_.exception == 0) {
      recorder.add_reasons(own_, own_tid());
    } else {
      recorder.add_exception(extras_.exception, header_.reason == Reason::exit_requested
                                                    ? record::Exception::handled
                                                    : record::Exception::uncaught);
    }
    journal_.flush();
  }

  void add_values(bool has_failed, std::span<const ThreadSlot> others) {
    value_options.budget = unwind::ValueBudget::of(has_failed, process_placement().job_size);
    unwind::ValueRecorder values(space_, kMachine, python_, journal_, scratch, picking,
                                 value_options);
    if (has_failed) {
      values.add_exception(extras_.exception != 0
                               ? extras_.exception
                               : handled_exception(space_, python_.layout(),
                                                   python_.thread_state(space_, own_tid())));
    }
    values.add_thread(
        own_, vectors_in_context(space_, kMachine, reinterpret_cast<uint64_t>(extras_.context)),
        own_tid());
    for (const ThreadSlot& slot : others)
      values.add_thread(slot.thread.registers, {}, slot.thread.tid);
  }

  Journal& journal_;
  const record::Snapshot& header_;
  const unwind::Registers& own_;
  const Extras& extras_;
  OwnSpace space_;
  const unwind::Python python_{space_, kMachine, space_.modules()};
};

}  // namespace

void set_up_values(char** environment) {
  records_values = find_variable(environment, record::kNoValuesVariable).empty();
  value_options.environment_begin = reinterpret_cast<uint64_t>(environment[0]);
  for (char** entry = environment; *entry != nullptr; ++entry)
    value_options.environment_end = reinterpret_cast<uint64_t>(*entry) + std::strlen(*entry);
}

void write_snapshot(Journal& journal, record::Snapshot header, const unwind::Registers& own,
                    const OtherThreads& others, const Extras& extras) {
  header.time_ns = now_ns(CLOCK_REALTIME);
  SnapshotWriter(journal, header, own, extras).write(others.slots(), others.left_out());
}

void write_own_stack(Journal& journal, record::Snapshot header, const unwind::Registers& own,
                     const Extras& extras) {
  header.time_ns = now_ns(CLOCK_REALTIME);
  SnapshotWriter(journal, header, own, extras).write({}, 0);
}

}  // namespace sonde::agent
