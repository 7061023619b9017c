// Why a job is slow. docs/slow.md has the rules in words.
#pragma once

#include <functional>

#include "job/roster.h"
#include "job/timing.h"
#include "profile/analyze/attribution.h"
#include "system/model.h"

namespace sonde::verdict {

enum class Reason : uint8_t {
  work,
  blocked,
  cpu_contention,
  io,
  gc,
  memory,
  communication,
  device
};

std::string_view name_of(Reason reason);

struct Slow {
  job::RankSet ranks;  // Empty in a job without ranks.
  Reason reason = Reason::work;
  job::Site site;
  double lost_share = 0;  // Of the run.
  std::optional<int64_t> since_ns;
  std::vector<job::Message> sentences;
  job::Message advice;
  job::RankSet traced;  // All ranks of the trace that shows it, if one does.
};

// One rank, or the main process of a job without ranks, whose number is then -1.
struct Worker {
  int64_t rank = -1;
  std::string host;
  std::vector<job::TimePoint> points;  // At least two.
  const system::Process* process = nullptr;
  std::vector<const system::Process*> helpers;
};

// All that tells of a run's speed. It points into the run.
struct Performance {
  std::vector<Worker> workers;  // In the order of their ranks.
  bool has_waits = false;       // The workers' points tell their waits for each other.
  bool are_waits_estimated = false;
  job::Steps steps;
  job::Traffic traffic;
  std::multimap<std::string, const system::Node*> nodes;
  std::vector<job::Finding> throttled_devices;
  // Of that stretch of the wall clock. Empty unless the run has a profile.
  std::function<profile::Profile(int64_t begin_ns, int64_t end_ns)> load_profile;
};

// With a baseline, only what is slower than there counts.
std::optional<Slow> find_slowness(const Performance& run, const Performance* baseline = nullptr);

}  // namespace sonde::verdict
