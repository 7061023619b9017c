// Charges each sample to the user's own line, and to what was being done for that line.
#pragma once

#include <array>
#include <map>

#include "job/finding.h"
#include "job/runtimes.h"
#include "profile/model.h"

namespace sonde::profile {

enum class Activity : uint8_t {
  compute,
  communication,
  io,
  waiting,
  garbage_collection,
  gil,
  device,
  spinning,    // In a barrier of OpenMP.
  for_worker,  // Blocked until another thread or process has done something.
  start_up,
  off_core,  // Never a sample's: what is left of the wall time.
  idle,      // A helper that has nothing to do.
};
constexpr size_t kActivities = static_cast<size_t>(Activity::idle) + 1;

std::string_view name_of(Activity activity);

class Attribution {
 public:
  explicit Attribution(const Profile& profile);

  Activity activity_of(const Sample& sample) const;
  // The innermost that is the user's, or failing that a package's; null if there is neither.
  const Line* line_of(const Sample& sample) const { return roles_[sample.node].line; }
  bool is_users(const Sample& sample) const {
    return roles_[sample.node].owner == job::Owner::user;
  }

 private:
  struct Role {
    const Line* line = nullptr;
    job::Owner owner = job::Owner::runtime;
    Activity within = Activity::compute;
    bool is_io = false;
  };

  std::vector<Role> roles_;  // For each node.
};

using Seconds = std::array<double, kActivities>;

double sum_of(const Seconds& seconds);

// A line of the user's. Lines of different profiles compare equal.
struct Place {
  std::string function;
  std::string file;
  int64_t line = 0;

  auto operator<=>(const Place&) const = default;
};

// The average over the chosen ranks, or over all if none is chosen. Idle helpers are left out.
std::map<Place, Seconds> time_by_place(const Profile& profile, const job::RankSet& ranks = {});

// The same of the ranks' main threads alone, whose time adds up to the wall time.
Seconds time_of_main_threads(const Profile& profile);

// The same, and as waiting whatever of the profile's time they were neither running nor sampled.
// All zeros if the profile does not tell threads apart.
Seconds wall_time(const Profile& profile);

// The dearest first.
std::vector<std::pair<Place, Seconds>> dearest_places(const Profile& profile);

constexpr std::string_view kStartUpName = "[start-up: imports, MPI_Init, loading]";

// Moves the samples of start-up to one node.
void fold_start_up(Profile& profile, uint32_t node);

// Moves idle helpers' waits out of a wall-clock profile.
void set_idle_apart(Profile& profile);

}  // namespace sonde::profile
