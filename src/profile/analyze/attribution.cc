#include "profile/analyze/attribution.h"

#include <algorithm>
#include <numeric>

#include "base/file.h"

namespace sonde::profile {
namespace {

using job::Owner;

Owner owner_of(const Function& function) {
  if (function.module.empty()) return Owner::runtime;
  if (function.is_python) return job::owner_of_source(function.file);
  const Owner binary = job::owner_of_binary(function.module);
  const bool is_entry = function.name == "_start";
  return is_entry                ? Owner::runtime
         : function.file.empty() ? binary
                                 : std::min(binary, job::owner_of_source(function.file));
}

Activity activity_of(job::WaitKind kind) {
  switch (kind) {
    case job::WaitKind::none: return Activity::compute;
    case job::WaitKind::worker_loop: return Activity::idle;
    case job::WaitKind::worker: return Activity::for_worker;
    case job::WaitKind::device: return Activity::device;
    default: return Activity::communication;
  }
}

// What all that runs inside a function of a runtime is; `compute` if it says nothing.
Activity activity_inside(const Function& function) {
  const std::string_view name = function.plain_name();
  if (name == kStartUpName) return Activity::start_up;
  if (function.is_python ? function.file.starts_with("<frozen importlib")
                         : job::kStartUpFunctions.has(name))
    return Activity::start_up;
  if (!function.is_python && !job::prefix_ignoring_case("mpi_file_ pmpi_file_", name).empty())
    return Activity::io;
  for (const job::Runtime& runtime : job::kRuntimes) {
    for (const job::NamedWait& wait : runtime.waits) {
      const bool is_it =
          function.is_python
              ? !wait.file.empty() && function.file.ends_with(wait.file) && wait.functions.has(name)
              : wait.file.empty() && !wait.functions.prefix_of(name).empty();
      if (is_it) return activity_of(wait.kind);
    }
    if (function.is_python
            ? !runtime.python_file.empty() && function.file.ends_with(runtime.python_file)
            : !job::prefix_ignoring_case(runtime.prefixes, name).empty())
      return name == "init_process_group" ? Activity::start_up : Activity::communication;
  }
  // These libraries are often stripped, and their own time is nearly all spent in barriers.
  return job::kOpenMpLibraries.occur_in(base_name(function.module)) ? Activity::spinning
                                                                    : Activity::compute;
}

bool is_io_call(const Function& function) {
  std::string_view name = function.name;
  for (const std::string_view part : {"__GI_", "__", "libc_"}) {
    if (name.starts_with(part)) name.remove_prefix(part.size());
  }
  return base_name(function.module).starts_with("libc") &&
         job::kIoCalls.has(name.substr(0, name.find_first_of("6_@")));
}

}  // namespace

std::string_view name_of(Activity activity) {
  constexpr std::array<std::string_view, kActivities> kNames = {"compute",
                                                                "communication",
                                                                "I/O",
                                                                "waiting",
                                                                "garbage collection",
                                                                "waiting for the GIL",
                                                                "waiting for devices",
                                                                "OpenMP's barriers",
                                                                "waiting for workers",
                                                                "start-up",
                                                                "waiting for a core",
                                                                "idle"};
  return kNames[static_cast<size_t>(activity)];
}

Attribution::Attribution(const Profile& profile) : roles_(profile.nodes.size()) {
  std::vector<Role> own;
  for (const Function& function : profile.functions) {
    const Owner owner = owner_of(function);
    own.push_back({nullptr, owner,
                   owner == Owner::user ? Activity::compute : activity_inside(function),
                   is_io_call(function)});
  }
  for (size_t i = 1; i < roles_.size(); ++i) {
    Role& role = roles_[i] = roles_[profile.nodes[i].parent];
    const std::vector<Line>& lines = profile.sites[profile.nodes[i].site].lines;
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
      const Role& function = own[line->function];
      const bool is_imported = role.within == Activity::start_up &&
                               profile.functions[line->function].plain_name() == "<module>";
      // A comprehension or a lambda is a part of the function around it.
      const bool is_part = role.line != nullptr && role.line->file == line->file &&
                           profile.functions[line->function].is_python &&
                           job::Words("<genexpr> <listcomp> <dictcomp> <setcomp> <lambda>")
                               .has(profile.functions[line->function].plain_name());
      const bool is_nearer =
          !is_part && function.owner > Owner::runtime && function.owner >= role.owner;
      const bool is_final = role.within == Activity::communication ||
                            role.within == Activity::start_up || role.within == Activity::io;
      if (is_nearer && function.within == Activity::compute && !is_imported &&
          (!is_final || function.owner == Owner::user))
        role = {&*line, function.owner};
      if (function.within != Activity::compute && !is_final) role.within = function.within;
      role.is_io |= function.is_io;
    }
  }
}

Activity Attribution::activity_of(const Sample& sample) const {
  const Role& role = roles_[sample.node];
  const bool is_blocked = (sample.tags & record::kBlocked) != 0;
  const bool is_helper = sample.is_childs || (sample.tags & record::kMainThread) == 0;
  if (is_blocked && is_helper && (sample.tags & record::kAwaitsGil) == 0 &&
      (role.line == nullptr || role.within == Activity::idle))
    return Activity::idle;
  if (role.within == Activity::start_up) return role.within;
  if ((sample.tags & record::kCollecting) != 0) return Activity::garbage_collection;
  if ((sample.tags & record::kAwaitsGil) != 0) return Activity::gil;
  const bool is_only_if_blocked =
      role.within == Activity::for_worker || role.within == Activity::idle;
  if (role.within != Activity::compute && (is_blocked || !is_only_if_blocked)) return role.within;
  return role.is_io ? Activity::io : is_blocked ? Activity::waiting : Activity::compute;
}

double sum_of(const Seconds& seconds) {
  return std::accumulate(seconds.begin(), seconds.end(), 0.0);
}

std::map<Place, Seconds> time_by_place(const Profile& profile, const job::RankSet& ranks) {
  const Attribution attribution(profile);
  std::map<const Line*, Seconds> by_line;
  double members = 0;
  for (const Member& member : profile.members) {
    if (!ranks.empty() && !ranks.contains(member.rank.value_or(-1))) continue;
    ++members;
    member.for_each([&](const Sample& sample) {
      const Activity activity = attribution.activity_of(sample);
      if (attribution.line_of(sample) != nullptr && activity != Activity::idle)
        by_line[attribution.line_of(sample)][static_cast<size_t>(activity)] += sample.seconds;
    });
  }
  std::map<Place, Seconds> places;
  for (const auto& [line, seconds] : by_line) {
    Seconds& sum = places[{std::string(profile.functions[line->function].plain_name()), line->file,
                           line->number}];
    for (size_t i = 0; i < kActivities; ++i) sum[i] += seconds[i] / members;
  }
  return places;
}

Seconds time_of_main_threads(const Profile& profile) {
  const Attribution attribution(profile);
  Seconds seconds = {};
  for (const Member& member : profile.members) {
    member.for_each([&](const Sample& sample) {
      if ((sample.tags & record::kMainThread) != 0 && !sample.is_childs)
        seconds[static_cast<size_t>(attribution.activity_of(sample))] +=
            sample.seconds / static_cast<double>(profile.members.size());
    });
  }
  return seconds;
}

Seconds wall_time(const Profile& profile) {
  Seconds seconds = time_of_main_threads(profile);
  const double elapsed = static_cast<double>(profile.end_ns - profile.begin_ns) / 1e9;
  const bool has_waits =
      profile.wall || std::ranges::any_of(profile.members, [](const Member& member) {
        return !member.waits.empty();
      });
  if (sum_of(seconds) > 0)
    seconds[static_cast<size_t>(has_waits ? Activity::off_core : Activity::waiting)] +=
        std::max(elapsed - sum_of(seconds), 0.0);
  return seconds;
}

std::vector<std::pair<Place, Seconds>> dearest_places(const Profile& profile) {
  const std::map<Place, Seconds> by_place = time_by_place(profile);
  std::vector<std::pair<Place, Seconds>> places(by_place.begin(), by_place.end());
  for (auto& [place, seconds] : places) seconds[static_cast<size_t>(Activity::start_up)] = 0;
  std::erase_if(places, [](const auto& entry) { return sum_of(entry.second) <= 0; });
  std::ranges::stable_sort(places, std::greater(),
                           [](const auto& entry) { return sum_of(entry.second); });
  return places;
}

// Unless that is what was profiled.
void fold_start_up(Profile& profile, uint32_t node) {
  const Attribution attribution(profile);
  std::vector<Sample*> starting;
  double seconds = 0;
  for (Member& member : profile.members) {
    for (Sample& sample : member.samples) {
      if (attribution.activity_of(sample) != Activity::start_up) continue;
      starting.push_back(&sample);
      seconds += sample.seconds;
    }
  }
  for (Sample* sample : seconds < 0.95 * profile.totals.seconds ? starting : std::vector<Sample*>())
    sample->node = node;
}

void set_idle_apart(Profile& profile) {
  const Attribution attribution(profile);
  for (Member& member : profile.members) {
    std::erase_if(member.samples, [&](const Sample& sample) {
      if (attribution.activity_of(sample) != Activity::idle) return false;
      profile.totals.remove(sample);
      profile.totals.idle_seconds += sample.seconds;
      return true;
    });
  }
}

}  // namespace sonde::profile
