// The agent's own process, as the unwinder sees it. No read can fault.
#pragma once

#include "base/maps_line.h"
#include "unwind/address_space.h"

namespace sonde::agent {

// Asks the kernel, at the cost of a system call.
bool is_readable(uint64_t address);

// Lists the modules from /proc/self/maps, because the loader's list is behind a lock. Its tables
// are static, so only one may exist at a time.
class OwnSpace final : public unwind::AddressSpace {
 public:
  OwnSpace();

  Bytes view(uint64_t address, uint64_t size) override;
  const unwind::Module* module_at(uint64_t address) override;
  bool is_executable(uint64_t address) override;

  std::span<const unwind::Module> modules() const;
  uint32_t modules_left_out() const { return modules_left_out_; }

 private:
  bool is_page_readable(uint64_t page);
  void add_mapping(const MapsLine& line);
  void add_module(const MapsLine& line);

  size_t module_count_ = 0;
  size_t code_count_ = 0;
  size_t path_bytes_ = 0;
  uint32_t modules_left_out_ = 0;
  std::array<uint64_t, 256> readable_pages_ = {};

  // The last mapping of a file's first page. It describes a module if code of that file follows.
  uint64_t head_start_ = 0;
  uint32_t head_name_ = 0;
};

}  // namespace sonde::agent
