// Another process's memory. What has been read once is served from the copy, so stacks that were
// read while it was stopped can be unwound after it has gone on.
#pragma once

#include <deque>
#include <map>

#include "stacks/model.h"
#include "unwind/address_space.h"

namespace sonde::stacks {

class RemoteSpace final : public unwind::AddressSpace {
 public:
  // `tid` is any thread of the process that has not exited.
  explicit RemoteSpace(int tid);

  Bytes view(uint64_t address, uint64_t size) override;
  const unwind::Module* module_at(uint64_t address) override;
  bool is_executable(uint64_t address) override;
  bool is_plain_memory(uint64_t address) override;

  // Empty if its memory may not be read.
  std::span<const unwind::Module> modules() const { return modules_; }

  // Later views are read afresh. Earlier ones stay valid.
  void forget() { blocks_.clear(); }

  // Copies the part of a stack that a running thread is likely to change.
  void copy_stack(uint64_t sp);

 private:
  Bytes fetch(uint64_t begin, uint64_t end);
  void find_modules();

  int tid_;
  std::vector<Mapping> mappings_;
  std::vector<unwind::Module> modules_;
  std::map<uint64_t, Bytes> blocks_;  // None lies inside another.
  std::deque<std::unique_ptr<uint8_t[]>> storage_;
};

}  // namespace sonde::stacks
