// A process's place in its job, from its launcher's variables. Header-only and signal-safe.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace sonde::record {

// Launchers nest, as in srun torchrun or mpirun in a batch script. Higher is further inside.
enum class Launcher : uint8_t { none = 0, slurm = 1, mpi = 2, framework = 3 };

struct Rank {
  int32_t number = -1;
  Launcher launcher = Launcher::none;

  bool operator==(const Rank&) const = default;
};

// What a process was told. Its rank in the whole job is worked out from all processes' placements,
// since several workers may share one rank of an outer launcher, or have only a local one.
struct Placement {
  int32_t rank = -1;
  int32_t local_rank = -1;
  int32_t node_rank = -1;
  int32_t job_size = 0;  // 0 if it is not known.
  int32_t restarts = 0;
  Launcher launcher = Launcher::none;
  uint8_t is_inherited = 0;  // From its parent: it is a helper, and not another rank.
  uint8_t is_late = 0;       // The process learnt it while it ran.
  uint8_t reserved = 0;

  bool is_ranked() const { return rank >= 0 || local_rank >= 0; }
  bool has_ranks_of(const Placement& other) const {
    return rank == other.rank && launcher == other.launcher && local_rank == other.local_rank;
  }
};

// -1 unless the whole text is a count.
inline int32_t parse_count(std::string_view text) {
  int32_t value = -1;
  const bool whole = std::from_chars(text.begin(), text.end(), value).ptr == text.end();
  return whole && value >= 0 ? value : -1;
}

struct RankVariable {
  Launcher launcher;
  const char* rank;
  const char* size;
  // Its rank counts only beside this variable. A batch script has SLURM_PROCID, but is in no step.
  const char* companion = nullptr;
};

// The first that is set gives the rank.
constexpr RankVariable kRankVariables[] = {
    {Launcher::framework, "RANK", "WORLD_SIZE", "WORLD_SIZE"},
    {Launcher::framework, "RANK", "WORLD_SIZE", "LOCAL_RANK"},
    {Launcher::mpi, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {Launcher::mpi, "PMI_RANK", "PMI_SIZE"},
    {Launcher::mpi, "PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
    {Launcher::framework, "RANK_ID", "RANK_SIZE"},
    {Launcher::slurm, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID"},
    {Launcher::slurm, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEPID"},
    {Launcher::framework, "RANK", "WORLD_SIZE"}};

// Those that a program sets for itself when it learns its rank, as under Ray and Lightning.
constexpr std::string_view kLateVariables[] = {"RANK", "RANK_ID", "LOCAL_RANK", "NODE_RANK",
                                               "WORLD_SIZE"};

// `variable(name)` gives a value, or "" if it is not set.
template <typename Lookup>
Placement find_placement(const Lookup& variable) {
  const auto number = [&](const char* name) { return parse_count(variable(name)); };
  Placement found;
  for (const RankVariable& known : kRankVariables) {
    const bool is_outside_slurm = known.launcher == Launcher::slurm && number("SLURM_JOB_ID") < 0;
    if (number(known.rank) < 0 ||
        (known.companion != nullptr && number(known.companion) < 0 && !is_outside_slurm)) {
      continue;
    }
    found = {.rank = number(known.rank),
             .job_size = std::max(0, number(known.size)),
             .launcher = known.launcher};
    break;
  }
  if (number("LOCAL_RANK") >= 0 && (found.rank >= 0 || number("WORLD_SIZE") > 0)) {
    found.local_rank = number("LOCAL_RANK");
    found.job_size = std::max(found.job_size, number("WORLD_SIZE"));
  }
  found.node_rank = std::max(number("NODE_RANK"), number("GROUP_RANK"));
  found.restarts =
      std::max({0, number("TORCHELASTIC_RESTART_COUNT"), number("SLURM_RESTART_COUNT")});
  return found;
}

inline Placement own_placement() {
  return find_placement([](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  });
}

inline Rank own_rank() {
  const Placement placement = own_placement();
  return {placement.rank, placement.launcher};
}

// The value of `name` in NUL-separated "name=value" text, as in /proc/<pid>/environ.
inline std::string_view find_variable(std::string_view block, std::string_view name) {
  while (!block.empty()) {
    const size_t nul = block.find('\0');
    std::string_view entry(block.data(), nul == std::string_view::npos ? block.size() : nul);
    block.remove_prefix(entry.size() < block.size() ? entry.size() + 1 : entry.size());
    if (entry.size() > name.size() && entry.starts_with(name) && entry[name.size()] == '=') {
      entry.remove_prefix(name.size() + 1);
      return entry;
    }
  }
  return {};
}

inline Placement placement_in_environment(std::string_view block) {
  return find_placement([&](const char* name) { return find_variable(block, name); });
}

}  // namespace sonde::record
