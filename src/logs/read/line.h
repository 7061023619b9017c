// What one line of a log says about where and when it was written.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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
struct Site {
  std::string kernel;
  std::optional<int64_t> core;
  std::optional<int64_t> block;
  std::optional<int64_t> offset;  // From the kernel's start.
  std::string reason;

  // Takes what it lacks from a line, or from another site.
  void complete(std::string_view line);
  void complete(const Site& other);
};

// What a line is that no rule knows.
enum class Tone : uint8_t { plain, calm, error, exception };
Tone tone_of(std::string_view line);

// Where the line is a collective's timeout: how far its rank had come.
std::optional<int64_t> find_sequence_number(std::string_view line);

}  // namespace sonde::logs
