#include "unwind/memory_picker.h"

#include <utility>

#include "job/runtimes.h"
#include "record/secrets.h"
#include "record/values.h"

namespace sonde::unwind {

MemoryPicker::MemoryPicker(AddressSpace& space, record::Sink& sink, Scratch& scratch,
                           uint64_t secret_begin, uint64_t secret_end)
    : space_(space),
      sink_(sink),
      scratch_(scratch),
      secret_begin_(secret_begin),
      secret_end_(secret_end) {
  scratch.taken.fill(0);
}

void MemoryPicker::want(uint64_t address, uint64_t size, uint32_t depth) {
  if (queued_ < scratch_.queue.size())
    scratch_.queue[queued_++] = {address, static_cast<uint32_t>(size), depth};
}

// A list's or a tree's nodes are many pointers away, but small.
void MemoryPicker::follow(uint64_t word, uint32_t depth) {
  constexpr uint32_t kDeepest = 10;
  if (depth <= kDeepest && space_.is_plain_memory(word))
    want(word, depth == 1 ? 1024 : depth == 2 ? 320 : 128, depth);
}

bool MemoryPicker::claim(uint64_t granule) {
  if (granule == 0 || !space_.is_plain_memory(granule) ||
      (granule >= secret_begin_ && granule + kGranule <= secret_end_))
    return false;
  const size_t slots = scratch_.taken.size();
  size_t slot = (granule * 0x9e3779b97f4a7c15 >> 32) % slots;
  while (scratch_.taken[slot] != 0 && scratch_.taken[slot] != granule) slot = (slot + 1) % slots;
  return std::exchange(scratch_.taken[slot], granule) == 0;
}

void MemoryPicker::record_run(uint64_t begin, uint64_t end, uint32_t depth) {
  if (begin < secret_end_ && end > secret_begin_) {
    begin = begin >= secret_begin_ ? secret_end_ : begin;
    end = begin < secret_begin_ ? secret_begin_ : end;
  }
  std::span<uint8_t> bytes = std::span(scratch_.bytes).first(end > begin ? end - begin : 0);
  // What a core leaves to a file ends where that file's segment does.
  for (uint64_t cut = 0; cut < kGranule && !bytes.empty() && !space_.copy(begin, bytes); ++cut)
    bytes = bytes.first(cut + 1 < kGranule ? bytes.size() - 1 : 0);
  if (bytes.empty()) return;
  record::hide_passwords({reinterpret_cast<char*>(bytes.data()), bytes.size()});
  sink_.add(record::Memory{begin}, {bytes});
  const Module* module = space_.module_at(begin);
  if (module != nullptr && (!is_users(*module) || space_.is_executable(begin))) return;
  for (Cursor words(bytes); words.remaining() >= 8;) follow(words.u64(), depth + 1);
}

uint64_t MemoryPicker::take(uint64_t budget) {
  const uint64_t before = taken_bytes_;
  const uint64_t limit = std::min(before + budget, kLargestBudget);
  for (size_t next = 0; next < queued_ && taken_bytes_ < limit; ++next) {
    const auto [address, size, depth] = scratch_.queue[next];
    // A run of new granules ends with its page, which may be the last that can be read.
    for (uint64_t at = align_down(address, kGranule);
         at < address + size && taken_bytes_ < limit;) {
      const uint64_t begin = at;
      const uint64_t last = std::min(address + size, align_down(at, 4096) + 4096);
      while (at < last && claim(at)) at += kGranule;
      taken_bytes_ += at - begin;
      record_run(begin, at, depth);
      if (at < last) at += kGranule;
    }
  }
  queued_ = 0;
  return taken_bytes_ - before;
}

bool is_users(const Module& module) { return job::is_users_binary(module.path); }

}  // namespace sonde::unwind
