// Whether a file is the one that a dump's module was loaded from.
#pragma once

#include "elf/image.h"
#include "stacks/model.h"
#include "unwind/address_space.h"

namespace sonde::stacks {

// What is added to a link-time address of `image` to get a run-time one.
uint64_t load_bias(const Module& module, const elf::Image& image);

// Why `image` cannot be the module, as a clause; empty if nothing says so. `frames` are the
// module's frames in a process of `machine`, which is 0 if it is not known.
std::string contradiction(const Module& module, const elf::Image& image, uint16_t machine,
                          std::span<Frame* const> frames);

// Static programs have no .eh_frame_hdr, and only their file's section headers tell where the
// unwind tables are.
void find_eh_frame_in_file(const std::string& path, unwind::Module& module);

// How many of the return addresses among `frames` do not follow a call in `image`.
size_t count_strays(const elf::Image& image, uint64_t bias, std::span<Frame* const> frames);

}  // namespace sonde::stacks
