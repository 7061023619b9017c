// A process's rank, from its launcher's variables. Header-only and signal-safe.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace sonde::record {

// Launchers nest, as in srun torchrun or mpirun in a batch script. Higher is further inside.
enum class Launcher : uint8_t { none = 0, slurm = 1, mpi = 2, torch = 3 };

struct Rank {
  int32_t number = -1;
  Launcher launcher = Launcher::none;

  bool operator==(const Rank&) const = default;
};

// -1 unless the whole text is a count.
inline int32_t parse_count(std::string_view text) {
  int32_t value = -1;
  const bool whole = std::from_chars(text.begin(), text.end(), value).ptr == text.end();
  return whole && value >= 0 ? value : -1;
}

// `variable(name)` gives a value, or "" if it is not set.
template <typename Lookup>
Rank find_rank(const Lookup& variable) {
  const auto number = [&](const char* name) { return parse_count(variable(name)); };
  if (number("RANK") >= 0 && (number("WORLD_SIZE") > 0 || number("LOCAL_RANK") >= 0)) {
    return {number("RANK"), Launcher::torch};
  }
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"}) {
    if (number(name) >= 0) return {number(name), Launcher::mpi};
  }
  // A batch script has SLURM_PROCID too, but is in no step.
  const bool is_batch =
      number("SLURM_JOB_ID") >= 0 && number("SLURM_STEP_ID") < 0 && number("SLURM_STEPID") < 0;
  if (number("SLURM_PROCID") >= 0 && !is_batch) return {number("SLURM_PROCID"), Launcher::slurm};
  if (number("RANK") >= 0) return {number("RANK"), Launcher::torch};
  return {};
}

inline Rank own_rank() {
  return find_rank([](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  });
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

inline Rank rank_in_environment(std::string_view block) {
  return find_rank([&](const char* name) { return find_variable(block, name); });
}

// How many ranks the job has; 0 if its launcher does not say.
inline int32_t job_size_in_environment(std::string_view block) {
  const auto number = [&](const char* name) { return parse_count(find_variable(block, name)); };
  switch (rank_in_environment(block).launcher) {
    case Launcher::torch: return std::max(0, number("WORLD_SIZE"));
    case Launcher::mpi: return std::max({0, number("OMPI_COMM_WORLD_SIZE"), number("PMI_SIZE")});
    case Launcher::slurm: return std::max(0, number("SLURM_STEP_NUM_TASKS"));
    default: return 0;
  }
}

}  // namespace sonde::record
