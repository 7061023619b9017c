// What the words of a message say about who wrote it, when, and about what place.
#pragma once

#include "logs/scan.h"

namespace sonde::logs {

// Nanoseconds, taking the time as UTC, of "2026-03-11-15:12:31.161.605" or "2026-03-11T15:12".
std::optional<int64_t> parse_time(std::string_view text);

// A launcher's message about one rank may carry the label of another, which it then overrules.
void complete_rank(Origin& origin, std::string_view message);
// The pid, host, device and time.
void complete_process(Origin& origin, std::string_view message);

std::optional<int64_t> find_job_size(std::string_view message);
FaultSite find_fault_site(std::string_view message);
std::optional<Collective> find_collective(std::string_view message);

// From gfortran's "At line 38 of file solver.f90".
std::optional<job::Site> find_fortran_site(std::string_view message);

// Of a backtrace's line, if that is in the user's source.
std::optional<job::Site> find_users_frame(std::string_view frame);

}  // namespace sonde::logs
