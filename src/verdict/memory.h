// Whose memory grew, in a job that may have run out of it.
#pragma once

#include "verdict/run.h"

namespace sonde::verdict {

// Adds the limit to the findings that count OOM kills, and findings on the processes that grew.
// It does nothing unless some finding points to a lack of memory.
void explain_memory(const Run& run, std::span<const File> heap_files,
                    std::vector<job::Finding>& findings, Warnings& warnings);

}  // namespace sonde::verdict
