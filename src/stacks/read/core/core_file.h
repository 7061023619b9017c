#pragma once

#include "stacks/resolve/resolver.h"

namespace sonde::stacks {

// Whether a file that starts with `head` is an ELF core dump.
bool is_core(std::string_view head);

struct Core {
  Process process;
  std::vector<Mapping> files;
  // For each thread and frame, by stack pointer: the frame pointer, where it is known.
  std::map<uint64_t, uint64_t> frame_pointers;
};

struct CoreOptions {
  std::string executable;  // Where the program is, if not where the core says.
  bool frame_pointers = false;
};

// Unwinds every thread, touching only the pages that this needs. Throws Error.
Core read_core(const elf::Image& image, const CoreOptions& options, Resolver& resolver,
               Warnings& warnings);

}  // namespace sonde::stacks
