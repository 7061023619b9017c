#include "agent/sampling/module_table.h"

#include "agent/own_space.h"
#include "agent/system.h"

namespace sonde::agent {
namespace {

constinit std::array<KnownModule, 8192> table;
std::array<char, size_t{2} << 20> paths;
std::atomic<uint32_t> count;
std::atomic<uint64_t> epoch;

std::atomic<int> scanner;  // The thread that holds the lock on all below.
size_t path_bytes = 0;
int64_t next_scan_ns = 0;

// `memory` has a view(), like an address space.
bool is_still_there(const KnownModule& module, auto& memory) {
  return std::ranges::equal(memory.view(module.mark_address, module.mark_size),
                            Bytes(module.mark).first(module.mark_size));
}

void find_tables(OwnSpace& space, KnownModule& module) {
  const auto header = space.peek<Elf64_Ehdr>(module.start);
  const uint64_t tables = module.eh_frame_hdr != 0 ? module.eh_frame_hdr : module.eh_frame;
  for (Cursor cursor(
           space.view(module.start + header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)));
       !cursor.at_end();) {
    const auto segment = cursor.read<Elf64_Phdr>();
    const uint64_t start = module.bias + segment.p_vaddr;
    if (segment.p_type != PT_LOAD || tables - start >= segment.p_filesz) continue;
    module.tables_start = start;
    module.tables_end = start + segment.p_filesz;
  }
}

void add(OwnSpace& space, const unwind::Module& found) {
  if (count == table.size() || path_bytes + found.path.size() >= paths.size()) return;
  KnownModule& module = table[count];
  static_cast<unwind::Module&>(module) = found;
  module.path = {&paths[path_bytes], found.path.size()};
  std::ranges::copy(found.path, &paths[path_bytes]);
  path_bytes += found.path.size() + 1;
  if (found.fingerprint != 0) {
    const Bytes mark =
        found.build_id.empty() ? space.view(found.start, sizeof(Elf64_Ehdr)) : found.build_id;
    module.mark_address = found.build_id.empty() ? found.start : found.build_id_address;
    module.mark_size = mark.size();
    std::ranges::copy(mark, module.mark.data());
    module.build_id = Bytes(module.mark).first(found.build_id.size());
    find_tables(space, module);
  }
  module.is_loaded = true;
  ++count;
}

// Returns whether it was known already.
bool revive(OwnSpace& space, const unwind::Module& found) {
  for (KnownModule& module : std::span(table.data(), count)) {
    if (module.start == found.start && module.end == found.end && module.path == found.path &&
        is_still_there(module, space)) {
      return module.is_loaded = true;
    }
  }
  return false;
}

// Only modules that have taken another's place count, or every dlopen would start a new tree.
uint64_t compute_epoch() {
  uint64_t sum = 0;
  for (const KnownModule& gone : known_modules()) {
    for (size_t i = 0; !gone.is_loaded && i < count; ++i) {
      if (table[i].is_loaded && table[i].start < gone.end && gone.start < table[i].end) {
        sum += (i + 1) * (i + 1) * 0x9e3779b97f4a7c15;
      }
    }
  }
  return sum;
}

void scan(uint64_t address) {
  // Mapped only in a process that is sampled, since it counts against 'ulimit -v'.
  static struct Room {
    OwnSpace::Tables tables;
    std::array<uint8_t, size_t{16} << 20> copies;
  }* room = nullptr;
  if (room == nullptr) room = static_cast<Room*>(map_memory(sizeof(Room)));
  if (room == nullptr) return;
  OwnSpace space(room->tables, room->copies);
  if (space.modules().empty()) return;  // Out of descriptors.
  for (KnownModule& module : std::span(table.data(), count)) {
    const unwind::Module* now = space.module_at(module.start);
    const bool is_gone = module.mark_size == 0
                             ? now != nullptr || !space.is_executable(module.start)
                             : now == nullptr || now->path != module.path;
    if (is_gone || !is_still_there(module, space)) module.is_loaded = false;
  }
  for (const unwind::Module& found : space.modules()) {
    if (!revive(space, found)) add(space, found);
  }
  if (const OwnSpace::CodeRange* code = space.code_at(address);
      code != nullptr && space.module_at(address) == nullptr) {
    const unwind::Module generated{code->start, code->end};
    if (!revive(space, generated)) add(space, generated);
  }
  epoch = compute_epoch();
}

void try_scan(uint64_t address, Urgency urgency) {
  const int self = own_tid();
  for (int holder = 0; !scanner.compare_exchange_strong(holder, self); holder = 0) {
    if (urgency == Urgency::can_fail || holder == self) return;
    sys(SYS_sched_yield);
  }
  // This thread's CPU time, or being preempted would make the scan seem dear.
  const int64_t now = now_ns(CLOCK_MONOTONIC);
  if (urgency == Urgency::must_succeed || now >= next_scan_ns) {
    const int64_t before = now_ns(CLOCK_THREAD_CPUTIME_ID);
    scan(address);
    next_scan_ns = now + 16 * (now_ns(CLOCK_THREAD_CPUTIME_ID) - before);
  }
  scanner = 0;
}

// The address is in use, so what is there now stays there.
const KnownModule* look_up(uint64_t address) {
  ReadablePages<1> pages;
  for (const KnownModule& module : known_modules()) {
    if (address - module.start < module.end - module.start && module.is_loaded &&
        is_still_there(module, pages)) {
      return &module;
    }
  }
  return nullptr;
}

}  // namespace

const KnownModule* find_module(uint64_t address, Urgency urgency) {
  if (const KnownModule* module = look_up(address)) return module;
  if (!is_readable(address)) return nullptr;
  try_scan(address, urgency);
  return look_up(address);
}

std::span<const KnownModule> known_modules() { return {table.data(), count}; }

uint64_t module_epoch() { return epoch; }

void reset_module_lock() { scanner = 0; }

}  // namespace sonde::agent
