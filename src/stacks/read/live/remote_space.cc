#include "stacks/read/live/remote_space.h"

#include <fmt/core.h>
#include <sys/uio.h>

#include "stacks/read/live/process_table.h"
#include "stacks/resolve/identity.h"

namespace sonde::stacks {
namespace {

constexpr uint64_t kPage = 4096;
constexpr uint64_t kLargestView = uint64_t{64} << 20;
constexpr uint64_t kStackCopied = uint64_t{512} << 10;

}  // namespace

RemoteSpace::RemoteSpace(int tid) : tid_(tid), mappings_(parse_mappings(proc_file(tid, "maps"))) {
  find_modules();
}

void RemoteSpace::find_modules() {
  const Mapping* head = nullptr;
  for (const Mapping& mapping : mappings_) {
    if (!mapping.path.starts_with('/') && mapping.path != unwind::kVdso) continue;
    if (mapping.offset == 0) head = &mapping;
    unwind::Module module;
    if ((mapping.access & kExecute) == 0 || head == nullptr || head->path != mapping.path ||
        module_at(mapping.begin) != nullptr ||
        !describe_module(*this, head->begin, mapping.begin, *mapping.offset, module)) {
      continue;
    }
    module.path = mapping.path;
    module.deleted = mapping.deleted;
    if (module.eh_frame_hdr == 0 && !mapping.deleted) {
      find_eh_frame_in_file(fmt::format("/proc/{}/root{}", tid_, mapping.path), module);
    }
    modules_.push_back(module);
  }
}

Bytes RemoteSpace::fetch(uint64_t begin, uint64_t end) {
  auto memory = std::make_unique_for_overwrite<uint8_t[]>(end - begin);
  const iovec local = {memory.get(), end - begin};
  const iovec remote = {reinterpret_cast<void*>(begin), end - begin};
  const ssize_t size = process_vm_readv(tid_, &local, 1, &remote, 1, 0);
  if (size <= 0) return {};
  const Bytes block(storage_.emplace_back(std::move(memory)).get(), size);
  auto next = blocks_.lower_bound(begin);
  while (next != blocks_.end() && next->first + next->second.size() <= begin + block.size()) {
    next = blocks_.erase(next);
  }
  blocks_.emplace(begin, block);
  return block;
}

Bytes RemoteSpace::view(uint64_t address, uint64_t size) {
  if (size == 0 || size > kLargestView || address + size + kPage < address) return {};
  if (auto block = blocks_.upper_bound(address); block != blocks_.begin()) {
    --block;
    const Bytes bytes = Cursor(block->second, address - block->first).bytes(size);
    if (!bytes.empty()) return bytes;
  }
  const uint64_t begin = align_down(address, kPage);
  return Cursor(fetch(begin, align_up(address + size, kPage)), address - begin).bytes(size);
}

void RemoteSpace::copy_stack(uint64_t sp) {
  const Mapping* stack = mapping_at(mappings_, sp);
  // Leaf functions keep registers below the stack pointer.
  const uint64_t begin = align_down(sp - 128, kPage);
  if (stack == nullptr) return;
  fetch(std::max(begin, stack->begin), std::min(stack->end, begin + kStackCopied));
}

const unwind::Module* RemoteSpace::module_at(uint64_t address) {
  return unwind::find_covering(modules(), address);
}

bool RemoteSpace::is_plain_memory(uint64_t address) {
  const Mapping* mapping = mapping_at(mappings_, address);
  return mapping != nullptr &&
         (is_anonymous_data(mapping->access, mapping->path) || module_at(address) != nullptr);
}

bool RemoteSpace::is_executable(uint64_t address) {
  const Mapping* mapping = mapping_at(mappings_, address);
  return mapping != nullptr && (mapping->access & kExecute) != 0;
}

}  // namespace sonde::stacks
