// Resident memory over time, and who holds the heap.
#include "profile/analyze/memory.h"

#include "base/json.h"
#include "serve/pages/routes.h"
#include "system/growth.h"
#include "verdict/overview/rank_states.h"
#include "verdict/performance.h"

namespace sonde::serve {
namespace {

using system::ProcessSample;

struct MemoryUser {
  const system::Process* process = nullptr;
  std::optional<int64_t> rank;
  bool is_helper = false;
  bool is_suspect = false;
  int64_t peak = 0;
};

// The suspects, and then the largest. Where there are ranks, launchers are left out.
std::vector<MemoryUser> users_of(const Evidence& evidence) {
  const verdict::Run& run = evidence.run();
  const job::RankSet culprits = verdict::culprits_of(evidence.verdict());
  std::vector<MemoryUser> users;
  for (const verdict::Worker& worker : workers_of(run)) {
    if (worker.rank < 0) continue;
    users.push_back({worker.process, worker.rank, false, culprits.contains(worker.rank)});
    for (const system::Process* helper : worker.helpers)
      users.push_back({helper, worker.rank, true});
  }
  if (users.empty()) {
    for (const system::Process& process : run.system().processes) users.push_back({&process});
  }
  for (MemoryUser& user : users)
    user.peak =
        std::ranges::max(user.process->samples, {}, &ProcessSample::resident_bytes).resident_bytes;
  std::ranges::stable_sort(users, std::greater(), [](const MemoryUser& user) {
    return std::pair(user.is_suspect, user.peak);
  });
  return users;
}

Json series_json(const MemoryUser& user, const Evidence& evidence,
                 const std::map<job::ProcessId, std::string_view>& names) {
  const system::Process& process = *user.process;
  Json points = Json::array();
  for (size_t i = 0; i < process.samples.size(); ++i)
    points.push_back(
        {process.times_ns[i] - evidence.begin_ns(), process.samples[i].resident_bytes});
  const system::Growth growth = last_growth(process);
  const auto name = names.find({process.host, process.last().pid});
  return {{"rank", or_null(user.rank)},
          {"is_helper", user.is_helper},
          {"host", process.host},
          {"pid", process.last().pid},
          {"program", name != names.end() ? name->second : ""},
          {"suspect", user.is_suspect},
          {"peak", user.peak},
          {"growth",
           {{"bytes", growth.bytes()},
            {"from", growth.begin_ns - evidence.begin_ns()},
            {"to", growth.end_ns - evidence.begin_ns()}}},
          {"points", points}};
}

// Of the ranks that were alive at each time.
Json median_json(const std::vector<MemoryUser>& users, const Evidence& evidence) {
  constexpr int64_t kPoints = 120;
  Json points = Json::array();
  for (int64_t i = 0; i <= kPoints; ++i) {
    const int64_t since_ns = (evidence.end_ns() - evidence.begin_ns()) / kPoints * i;
    std::vector<int64_t> sizes;
    for (const MemoryUser& user : users) {
      const std::vector<int64_t>& times = user.process->times_ns;
      const auto next = std::ranges::lower_bound(times, evidence.begin_ns() + since_ns);
      if (!user.is_helper && next != times.begin() && next != times.end())
        sizes.push_back(user.process->samples[next - times.begin()].resident_bytes);
    }
    if (sizes.empty()) continue;
    std::ranges::nth_element(sizes, sizes.begin() + std::ssize(sizes) / 2);
    points.push_back({since_ns, sizes[sizes.size() / 2]});
  }
  return points;
}

Json holders_json(const profile::Profile* heap) {
  constexpr size_t kMostHolders = 50;
  if (heap == nullptr) return {};
  Json rows = Json::array();
  for (const auto& [place, bytes] : profile::holdings(*heap)) {
    if (rows.size() == kMostHolders) break;
    rows.push_back({{"function", or_null(place.function)},
                    {"file", or_null(place.file)},
                    {"line", unless_zero(place.line)},
                    {"bytes", bytes.samples},
                    {"highest", bytes.highest},
                    {"highest_rank", or_null(heap->members[bytes.highest_member].rank)}});
  }
  return {{"rows", rows}, {"doubts", profile::doubts_about_memory(*heap)}};
}

}  // namespace

// With `rank`, that rank's processes come first. `limit` is the lowest of any node.
std::string memory_of(Evidence& evidence, const Query& query) {
  constexpr size_t kMostSeries = 8;
  std::vector<MemoryUser> users = users_of(evidence);
  std::ranges::stable_partition(users, [rank = query.number("rank", -1)](const MemoryUser& user) {
    return user.rank == rank;
  });
  std::map<job::ProcessId, std::string_view> names;
  for (const stacks::Process& process : evidence.run().stacks().processes)
    names[{process.host, process.pid.value_or(0)}] = process.short_name();
  Json series = Json::array();
  for (const MemoryUser& user : std::span(users).first(std::min(users.size(), kMostSeries)))
    series.push_back(series_json(user, evidence, names));
  std::optional<int64_t> limit;
  for (const system::Node& node : evidence.run().system().nodes) {
    if (const int64_t own = node.samples.back().memory_limit; own > 0)
      limit = std::min(own, limit.value_or(own));
  }
  const bool has_median = users.size() > kMostSeries && users[0].rank;
  return dump({{"series", series},
               {"processes", users.size()},
               {"median", has_median ? median_json(users, evidence) : Json::array()},
               {"limit", or_null(limit)},
               {"heap", holders_json(evidence.heap())}});
}

}  // namespace sonde::serve
