#include "agent/snapshot_writer.h"

#include "agent/faults.h"

namespace sonde::agent {

unwind::RuleCache& fresh_rule_cache() {
  static constinit unwind::RuleCache cache;
  cache.clear();
  return cache;
}

SnapshotWriter::SnapshotWriter(record::Snapshot header) : cache_(fresh_rule_cache()) {
  header.time_ns = now_ns(CLOCK_REALTIME);
  journal_.add(header);
  write_faults(journal_);
  for (const OwnModule& module : space_.modules()) {
    journal_.add(record::Module{module.start, module.end, module.bias, module.fingerprint,
                                static_cast<uint32_t>(module.build_id.size()), module.deleted},
                 {module.build_id, terminated(module.path)});
    if (module.path == "[vdso]") vdso_ = &module;
  }
}

void SnapshotWriter::add_threads(const unwind::Registers& own, const OtherThreads& others) {
  record::Thread self = describe_own_thread();
  self.registers = own;
  add_thread(self);
  journal_.flush();
  for (const ThreadSlot& slot : others.slots()) add_thread(slot.thread);
  add_maps();
  journal_.add(record::SnapshotEnd{others.left_out(), space_.modules_left_out()});
}

void SnapshotWriter::add_thread(record::Thread thread) {
  static std::array<record::Frame, unwind::kMostFrames> frames;
  unwind::Walk walk{0, record::End::no_answer};
  if (thread.registers.known != 0) {
    unwind::Unwinder unwinder(space_, kMachine, cache_, thread.registers);
    walk = walk_stack(unwinder, frames);
  }
  thread.end = walk.end;
  const auto* first = reinterpret_cast<const uint8_t*>(frames.data());
  journal_.add(thread, {{first, walk.count * sizeof(record::Frame)}});
  for (const record::Frame& frame : std::span(frames.data(), walk.count)) {
    if (vdso_ == nullptr || space_.module_at(frame.pc) != vdso_) continue;
    const auto header = space_.peek<Elf64_Ehdr>(vdso_->start);
    const uint64_t size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
    journal_.add(record::ModuleImage{vdso_->start}, {space_.view(vdso_->start, size)});
    vdso_ = nullptr;
  }
}

void SnapshotWriter::add_maps() {
  std::array<char, 16384> buffer;
  const File maps("/proc/self/maps");
  for (std::string_view text; !(text = maps.read(buffer)).empty();) {
    journal_.append(record::Type::maps, as_bytes(text));
  }
}

}  // namespace sonde::agent
