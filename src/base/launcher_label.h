#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sonde {

// Removes from the start of `line` the labels that launchers put before a rank's output, and
// returns the rank that the innermost one names: "[1,3]<stdout>:" (Open MPI), "[3] " (Hydra),
// "3: " (Slurm), "[rank3]:" and "[default3]:" (PyTorch).
std::optional<int64_t> take_launcher_labels(std::string_view& line);

// The last "rank7", "RANK_7" or "rank-7" in a path.
std::optional<int64_t> rank_in_path(std::string_view path);

}  // namespace sonde
