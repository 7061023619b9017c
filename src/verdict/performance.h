// Joins what an opened run's models say of its speed.
#pragma once

#include "verdict/run.h"
#include "verdict/verdict.h"

namespace sonde::verdict {

// Each rank's processes; in a job without ranks, the busiest process. They have no points yet.
std::vector<Worker> workers_of(const Run& run);

Performance performance_of(const Run& run, Warnings& warnings);

// The verdict, with whether the job is slow unless it crashed, failed or hung.
Verdict judge(const Run& run, Warnings& warnings, const Run* baseline = nullptr);

}  // namespace sonde::verdict
