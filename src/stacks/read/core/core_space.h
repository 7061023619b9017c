// The memory of a dumped process: what the core holds, and else what its files hold.
#pragma once

#include <deque>

#include "stacks/read/core/core_notes.h"
#include "stacks/resolve/resolver.h"
#include "unwind/address_space.h"

namespace sonde::stacks {

class CoreSpace final : public unwind::AddressSpace {
 public:
  // `executable` overrides where the core says that the program is; it may be empty.
  CoreSpace(const elf::Image& core, const CoreNotes& notes, std::string executable,
            Resolver& resolver);

  Bytes view(uint64_t address, uint64_t size) override;
  const unwind::Module* module_at(uint64_t address) override;
  bool is_executable(uint64_t address) override;

  std::span<const unwind::Module> modules() const { return modules_; }
  const std::string& program() const { return program_; }

  // How the module at `start` was identified, and where its file is.
  const Module* source_of(uint64_t start) const;

  // The dumped segments, with the names of their files.
  std::vector<Mapping> mappings() const;

  // As much of the dumped memory just below `address` as is there, up to `size` bytes.
  Bytes before(uint64_t address, uint64_t size) const;

 private:
  struct Dumped {
    uint64_t start;
    uint64_t end;
    Bytes bytes;
    uint32_t flags;
  };
  struct Backing {
    Module source;
    const elf::Image* image = nullptr;
  };

  const Backing* backing_at(uint64_t address) const;
  void add(Module source);
  void add_from_files();
  void add_from_loader();
  void add_loaded(const std::string& path, std::optional<uint64_t> bias);

  const CoreNotes& notes_;
  uint16_t machine_;
  std::string executable_;
  std::string program_;
  Resolver& resolver_;
  std::vector<Dumped> dumped_;
  std::map<uint64_t, Backing> backings_;
  std::vector<unwind::Module> modules_;
};

}  // namespace sonde::stacks
