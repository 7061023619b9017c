// What one line of a log says about where and when it was written.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "job/finding.h"

namespace sonde::logs {

enum class Level : uint8_t { debug, info, event, warning, error };
constexpr std::string_view kLevelNames[] = {"DEBUG", "INFO", "EVENT", "WARNING", "ERROR"};

// "[ERROR] RUNTIME(4702,python):2026-03-11-15:12:31.161.605 ..."
struct PlogHead {
  Level level = Level::info;
  std::string_view module;
  int64_t pid = 0;
  std::string_view rest;  // From the time on.
};
bool parse_plog_head(std::string_view line, PlogHead& head);

// Nanoseconds, taking the time as UTC, of "2026-03-11-15:12:31.161.605" or "2026-03-11T15:12".
std::optional<int64_t> parse_time(std::string_view text);

std::string without_colours(std::string_view line);

// Whatever of these a line has.
struct Origin {
  std::optional<int64_t> rank;
  std::optional<int64_t> pid;
  std::optional<int64_t> device;
  std::optional<int64_t> time_ns;
  std::string host;
};
Origin find_origin(std::string_view line);

// The number of ranks, where the line states it.
std::optional<int64_t> find_job_size(std::string_view line);

// What a fault's lines say of its place.
struct FaultSite {
  std::string kernel;
  std::optional<int64_t> core;
  std::optional<int64_t> block;
  std::optional<int64_t> offset;  // From the kernel's start.
  std::string reason;

  // Takes what it lacks from a line, or from another site.
  void complete(std::string_view line);
  void complete(const FaultSite& other);
};

// What a line is that no rule knows.
enum class Severity : uint8_t { plain, info, error, exception };
Severity severity_of(std::string_view line);

// Whether a runtime prints this line only as it ends the process.
bool is_last_words(std::string_view line);

bool tells_of_progress(std::string_view line);

// From gfortran's "At line 38 of file solver.f90".
std::optional<job::Site> find_fortran_site(std::string_view line);

// Where the line is a collective's timeout: how far its rank had come.
struct Collective {
  std::string group;  // Empty if the line names none.
  int64_t number = 0;
};
std::optional<Collective> find_collective(std::string_view line);

}  // namespace sonde::logs
