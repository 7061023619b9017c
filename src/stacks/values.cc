#include "stacks/values.h"

#include <algorithm>

namespace sonde::stacks {

void RecordedMemory::add_constants(const elf::Image& image, uint64_t bias) {
  for (const elf::Segment& segment : image.segments()) {
    if (segment.type == PT_LOAD && (segment.flags & PF_W) == 0)
      constants_.try_emplace(segment.address + bias, image.stored(segment));
  }
}

bool RecordedMemory::read(uint64_t address, std::span<uint8_t> bytes) const {
  if (auto segment = constants_.upper_bound(address); segment != constants_.begin()) {
    --segment;
    const Bytes found = Cursor(segment->second, address - segment->first).bytes(bytes.size());
    std::ranges::copy(found, bytes.begin());
    if (!found.empty()) return true;
  }
  while (!bytes.empty()) {
    auto block = blocks_.upper_bound(address);
    if (block == blocks_.begin()) return false;
    --block;
    Cursor cursor(as_bytes(block->second), address - block->first);
    const Bytes part = cursor.bytes(std::min<uint64_t>(cursor.remaining(), bytes.size()));
    if (part.empty()) return false;
    std::ranges::copy(part, bytes.begin());
    bytes = bytes.subspan(part.size());
    address += part.size();
  }
  return true;
}

const Values::Scope* scope_of(const Process& process, const Frame& frame, size_t level) {
  if (!process.values) return nullptr;
  const auto found = process.values->scopes.find(id_of(frame));
  return found != process.values->scopes.end() && level < found->second.size()
             ? &found->second[level]
             : nullptr;
}

}  // namespace sonde::stacks
