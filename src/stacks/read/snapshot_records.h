#pragma once

#include "base/error.h"
#include "record/reader.h"
#include "stacks/model.h"

namespace sonde::stacks {

// Replaces the process's modules, mappings and threads with those of the snapshot whose records
// start at `records`, behind its header. Returns the snapshot's faults.
std::vector<record::Fault> read_snapshot(std::span<const record::Record> records,
                                         const Blob& content, Process& process, Warnings& warnings);

}  // namespace sonde::stacks
