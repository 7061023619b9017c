// What the notes of a core dump say. The kernel, gcore and QEMU write the same ones.
#pragma once

#include <map>

#include "elf/image.h"
#include "stacks/model.h"
#include "unwind/machine.h"

namespace sonde::stacks {

struct CoreNotes {
  std::vector<record::Thread> threads;  // The one that took the signal is first.
  Bytes vectors;                        // Of that thread.
  record::Fault fault;                  // Its signal is 0 if the process was dumped alive.
  int32_t pid = 0;
  int32_t parent = 0;
  std::string name;
  std::string arguments;
  std::map<uint64_t, uint64_t> auxiliary;
  std::vector<Mapping> files;  // Ascending.

  uint64_t auxiliary_value(uint64_t key) const {
    const auto found = auxiliary.find(key);
    return found == auxiliary.end() ? 0 : found->second;
  }
};

CoreNotes read_core_notes(const elf::Image& core, const unwind::Machine& machine);

}  // namespace sonde::stacks
