#pragma once

#include "base/error.h"
#include "stacks/model.h"

namespace sonde::stacks {

// The process of a run folder's file, with the threads of its crash or else of its live
// snapshots. A fault that the program recovered from is no crash. The stack of a failing exit
// follows as a process of its own. Throws Error if the file does not
// even name a process.
std::vector<Process> parse_process_file(const std::string& path, const Blob& content,
                                        Warnings& warnings);

}  // namespace sonde::stacks
