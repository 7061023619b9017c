#pragma once

#include "base/error.h"
#include "record/reader.h"
#include "stacks/model.h"

namespace sonde::stacks {

// In both, `records` start behind a snapshot's header.

// Replaces the process's mappings and threads with the snapshot's, and returns its faults.
std::vector<record::Fault> read_snapshot(std::span<const record::Record> records, Process& process,
                                         Warnings& warnings);

// Thousands of ranks each map hundreds of libraries, of which their stacks use a few.
enum class ModuleChoice : uint8_t { all, used };

// Gives the process the snapshot's modules, and the frames of all its threads their module.
void read_modules(std::span<const record::Record> records, ModuleChoice choice, Process& process);

// Those of the snapshot that `records` start in.
std::span<const record::Record> up_to_end(std::span<const record::Record> records);

}  // namespace sonde::stacks
