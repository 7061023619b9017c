// The names of a run folder's files; docs/run-folder.md describes them. Header-only. The agent may
// use the constants, but not the functions, which allocate.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace sonde::record {

constexpr const char* kDefaultFolder = "sonde.data";
constexpr std::string_view kMarkerName = "sonde-run";

constexpr std::string_view kProcessSuffix = ".process";
constexpr std::string_view kProfileSuffix = ".profile";
constexpr std::string_view kSlicesSuffix = ".slices";  // Added to the name of a profile.
constexpr std::string_view kHeapSuffix = ".heap";      // A profile of allocations.
constexpr std::string_view kSystemSuffix = ".system";
constexpr std::string_view kTraceSuffix = ".trace";
constexpr std::string_view kCommSuffix = ".comm";
constexpr std::string_view kLaunchesSuffix = ".launches";
constexpr std::string_view kFlightSuffix = ".flight";  // A dump of PyTorch's, taken by sonde.
constexpr std::string_view kRasSuffix = ".ras";        // Answers of NCCL's RAS.
constexpr std::string_view kUnfinishedSuffix = ".unfinished";
constexpr std::string_view kTextsSuffix = ".texts";
constexpr std::string_view kDevicesSuffix = ".devices";
constexpr std::string_view kNamesSuffix = ".names";
constexpr std::string_view kVariablesSuffix = ".variables";
constexpr std::string_view kTimesSuffix = ".times";  // Added to the name of the log that it dates.

constexpr std::string_view kSnapshotPrefix = "snapshot-";  // Of process files written from outside.
constexpr std::string_view kEarlierPrefix = "earlier-";

// How the `sonde run`s of a job, and their agents, talk to each other.
constexpr std::string_view kRequestName = "request";
constexpr std::string_view kProgressName = "progress";  // Only in folders of 0.1.0.
constexpr std::string_view kNodeSuffix = ".node";
constexpr std::string_view kPresencePrefix = "rank-";
constexpr std::string_view kClaimPrefix = "claim-";
// The agent writes a live snapshot into answer-<ticket>, if that file exists and is empty.
constexpr std::string_view kAnswerPrefix = "answer-";

// After the host's prefix: the names of the files of a script's failed commands, in their order.
constexpr std::string_view kCommandsName = "node.commands";

// Room for a full disk, after the host's prefix. A writer frees what it needs and some slack.
constexpr std::string_view kReserveName = "node.reserve";
constexpr int64_t kReserveSlack = 8192;

// Evidence that has come from other nodes is in a folder for each below this one.
constexpr std::string_view kNodesFolder = "nodes";
constexpr std::string_view kLeftOutName = "left-out";  // Its files that were too large to send.
constexpr std::string_view kMissingName = "missing-nodes";  // Lines of a host and its ranks.

// What a file is, by its name. `foreign` files are the job's output, or were put there by the user.
enum class Part : uint8_t {
  foreign,
  process,
  profile,
  heap,
  trace,
  comm,
  launches,
  flight,
  ras,
  system,
  devices,
  names,
  variables,
  missing,
  auxiliary
};

// Files that mean something only in the folder of a running job.
inline bool is_coordination(std::string_view name) {
  const bool is_presence = name.starts_with(kPresencePrefix) && name.find('.') == name.npos;
  const bool is_earlier = name.starts_with(kEarlierPrefix) && name.ends_with(".old");
  return name == kMarkerName || name == kRequestName || name == kProgressName ||
         name == kMissingName || is_presence || is_earlier || name.starts_with(kClaimPrefix) ||
         name.starts_with(kAnswerPrefix) || name.starts_with(".sonde-") ||
         name.ends_with(kNodeSuffix) || name.ends_with(kReserveName) ||
         name.ends_with(kCommandsName) || name.ends_with(kUnfinishedSuffix);
}

inline Part part_of(std::string_view name) {
  if (name.ends_with(kProcessSuffix)) return Part::process;
  if (name.ends_with(kProfileSuffix)) return Part::profile;
  if (name.ends_with(kHeapSuffix)) return Part::heap;
  if (name.ends_with(kSystemSuffix)) return Part::system;
  if (name.ends_with(kTraceSuffix)) return Part::trace;
  if (name.ends_with(kCommSuffix)) return Part::comm;
  if (name.ends_with(kLaunchesSuffix)) return Part::launches;
  if (name.ends_with(kFlightSuffix)) return Part::flight;
  if (name.ends_with(kRasSuffix)) return Part::ras;
  if (name.ends_with(kDevicesSuffix)) return Part::devices;
  if (name.ends_with(kNamesSuffix)) return Part::names;
  if (name.ends_with(kVariablesSuffix)) return Part::variables;
  if (name == kMissingName) return Part::missing;
  const bool is_auxiliary = is_coordination(name) || name == kLeftOutName ||
                            name.ends_with(kTextsSuffix) || name.ends_with(kTimesSuffix) ||
                            name.ends_with(kSlicesSuffix);
  return is_auxiliary ? Part::auxiliary : Part::foreign;
}

// What the names of a host's files start with.
inline std::string host_prefix(std::string_view host) {
  std::string safe(host);
  std::ranges::replace_if(safe, [](char c) { return c == '/' || c <= ' '; }, '_');
  return safe + '-';
}

inline std::string devices_name(std::string_view host) {
  return host_prefix(host).append("node").append(kDevicesSuffix);
}

// Of one `sonde run`, whose rank is -1 if it has none.
inline std::string output_name(int32_t rank) {
  return rank < 0 ? "output.log" : "output-rank" + std::to_string(rank) + ".log";
}

// The name of a snapshot that a newer one has replaced.
inline std::string earlier_name(std::string_view snapshot) {
  return std::string(kEarlierPrefix).append(snapshot).append(".old");
}

}  // namespace sonde::record
