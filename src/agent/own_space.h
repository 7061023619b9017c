// The agent's own process, as the unwinder sees it. No read can fault.
#pragma once

#include <array>
#include <optional>

#include "agent/files.h"
#include "base/maps_line.h"
#include "unwind/address_space.h"

namespace sonde::agent {

// Asks the kernel, at the cost of a system call.
bool is_readable(uint64_t address);

// Views of this process's memory. It remembers pages that were readable, so keep it briefly.
template <size_t kSlots>
class ReadablePages {
 public:
  Bytes view(uint64_t address, uint64_t size) {
    constexpr uint64_t kPage = 4096;
    if (size == 0 || address < kPage || address + size < address) return {};
    for (uint64_t page = address / kPage; page <= (address + size - 1) / kPage; ++page) {
      if (pages_[page % kSlots] != page && !is_readable(page * kPage)) return {};
      pages_[page % kSlots] = page;
    }
    return {reinterpret_cast<const uint8_t*>(address), size};
  }

  const uint64_t* pages() const { return pages_.data(); }

 private:
  std::array<uint64_t, kSlots> pages_ = {};
};

// Lists the modules from /proc/self/maps, because the loader's list is behind a lock.
class OwnSpace final : public unwind::AddressSpace {
 public:
  struct CodeRange {
    uint64_t start = 0;
    uint64_t end = 0;
  };

  // For one OwnSpace at a time.
  struct Tables {
    std::array<unwind::Module, 8192> modules = {};
    std::array<CodeRange, 65536> code = {};
    std::array<CodeRange, 65536> anonymous = {};
    std::array<char, size_t{2} << 20> paths = {};
    std::array<char, 16384> line = {};
  };

  // With the tables that belong to the capture lock.
  OwnSpace();
  // While other threads run, a page can go between the probe and the read. So views are copies
  // that the kernel makes, into `copies`.
  OwnSpace(Tables& tables, std::span<uint8_t> copies);

  Bytes view(uint64_t address, uint64_t size) override;
  const unwind::Module* module_at(uint64_t address) override;
  bool is_executable(uint64_t address) override { return code_at(address) != nullptr; }
  bool is_plain_memory(uint64_t address) override;
  bool copy(uint64_t address, std::span<uint8_t> bytes) override;
  const CodeRange* code_at(uint64_t address) const;

  std::span<const unwind::Module> modules() const;
  uint32_t modules_left_out() const { return modules_left_out_; }

 private:
  void add_mapping(const MapsLine& line);
  void add_module(const MapsLine& line);

  Tables& tables_;
  std::span<uint8_t> copies_;
  std::optional<File> memory_;
  size_t module_count_ = 0;
  size_t code_count_ = 0;
  size_t anonymous_count_ = 0;
  size_t path_bytes_ = 0;
  uint32_t modules_left_out_ = 0;
  ReadablePages<256> pages_;

  // The last mapping of a file's first page. It describes a module if code of that file follows.
  uint64_t head_start_ = 0;
  uint32_t head_name_ = 0;
};

}  // namespace sonde::agent
