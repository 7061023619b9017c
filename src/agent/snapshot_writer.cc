#include "agent/snapshot_writer.h"

#include "agent/faults.h"

namespace sonde::agent {
namespace {

constinit unwind::Recorder::Scratch scratch;

void add_maps(Journal& journal) {
  std::array<char, 16384> buffer;
  const File maps("/proc/self/maps");
  for (std::string_view text; !(text = maps.read(buffer)).empty();) {
    journal.append(record::Type::maps, as_bytes(text), {});
  }
}

void write_threads(Journal& journal, record::Snapshot header, const unwind::Registers& own,
                   std::span<const ThreadSlot> others, uint32_t left_out) {
  header.time_ns = now_ns(CLOCK_REALTIME);
  journal.add(header);
  const bool is_crash =
      !record::is_live(header.reason) && header.reason != record::Reason::failing_exit;
  if (is_crash) write_faults(journal);
  scratch.cache.clear();
  OwnSpace space;
  const unwind::Python python(space, kMachine, space.modules());
  unwind::Recorder recorder(space, kMachine, space.modules(), python, journal, scratch);
  record::Thread self = describe_own_thread();
  self.registers = own;
  // It is running only to write this.
  if (!is_crash) self.state = 0;
  recorder.add_thread(self, self.tid);
  journal.flush();
  for (const ThreadSlot& slot : others) recorder.add_thread(slot.thread, slot.thread.tid);
  if (is_crash) add_maps(journal);
  journal.add(record::SnapshotEnd{left_out, space.modules_left_out()});
}

}  // namespace

void write_snapshot(Journal& journal, record::Snapshot header, const unwind::Registers& own,
                    const OtherThreads& others) {
  write_threads(journal, header, own, others.slots(), others.left_out());
}

void write_own_stack(Journal& journal, record::Snapshot header, const unwind::Registers& own) {
  write_threads(journal, header, own, {}, 0);
}

}  // namespace sonde::agent
