#include "trace/analyze/utilization.h"

#include <map>
#include <queue>

#include "job/runtimes.h"

namespace sonde::trace {
namespace {

// The length of a union of intervals that come in the order of their starts.
struct IntervalUnion {
  void add(int64_t from, int64_t to) {
    if (to > end) length += to - std::max(from, end);
    end = std::max(end, to);
  }
  int64_t length = 0;
  int64_t end = INT64_MIN;
};

enum class Work : uint8_t { none, compute, communication, copy };

template <typename Visit>
void in_order_of_time(const Store& store, const std::vector<Lane>& lanes, const Visit& visit) {
  using Head = std::tuple<int64_t, uint64_t, uint64_t>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  for (const Lane& lane : lanes) heads.emplace(store.start(lane.first), lane.first, lane.last);
  for (uint64_t steps = 0; !heads.empty();) {
    auto [start, i, last] = heads.top();
    heads.pop();
    const int64_t until = heads.empty() ? INT64_MAX : std::get<0>(heads.top());
    do {
      visit(i++);
      store.limit_memory(steps);
    } while (i < last && store.start(i) <= until);
    if (i < last) heads.emplace(store.start(i), i, last);
  }
}

void keep_if_long(std::vector<Gap>& gaps, const Gap& gap) {
  if (gaps.size() == kMostGaps && gap.duration <= gaps.back().duration) return;
  gaps.insert(std::ranges::upper_bound(gaps, gap.duration, std::greater(), &Gap::duration), gap);
  if (gaps.size() > kMostGaps) gaps.pop_back();
}

std::optional<Utilization> measure(const Store& store, uint32_t process,
                                   const std::vector<Lane>& lanes, const std::vector<Work>& works,
                                   const Selection& selection) {
  Utilization used{process};
  std::array<IntervalUnion, 4> by_work;
  IntervalUnion kernels;
  IntervalUnion all;
  std::optional<int64_t> first;
  in_order_of_time(store, lanes, [&](uint64_t i) {
    const Work work = works[store.label_number(i)];
    if (work == Work::none || store.state(i) != State::done || !selection.has(store, i)) return;
    const int64_t start = store.start(i);
    const int64_t end = start + store.duration(i);
    if (first && start > all.end)
      keep_if_long(used.longest_gaps, {process, all.end, start - all.end, i});
    if (!first) first = start;
    all.add(start, end);
    by_work[static_cast<int>(work)].add(start, end);
    if (work != Work::copy) kernels.add(start, end);
  });
  if (!first) return std::nullopt;
  used.span = all.end - *first;
  used.busy = all.length;
  used.compute = by_work[static_cast<int>(Work::compute)].length;
  used.communication = by_work[static_cast<int>(Work::communication)].length;
  used.copying = by_work[static_cast<int>(Work::copy)].length;
  used.overlap = used.compute - kernels.length + used.communication;
  return used;
}

// How the host's events of one name overlap a gap.
struct GapOverlap {
  int64_t inside = 0;   // Their time within the gap.
  int64_t longest = 0;  // The whole duration of the longest.
};

void add_overlaps(const Store& store, Lane lane, const Gap& gap,
                  std::map<std::string_view, GapOverlap>& overlaps) {
  constexpr uint64_t kMostRead = 200'000;
  const int64_t end = gap.start + gap.duration;
  const uint64_t first = store.first_from(lane, gap.start);
  for (uint64_t i = first; i < std::min(lane.last, first + kMostRead) && store.start(i) < end;
       ++i) {
    GapOverlap& overlap = overlaps[store.label(i).name];
    accumulate(overlap.inside, std::min(end, store.start(i) + store.duration(i)) -
                                   std::max(gap.start, store.start(i)));
    overlap.longest = std::max(overlap.longest, store.duration(i));
  }
}

}  // namespace

std::vector<Utilization> measure_devices(const Store& store, const Selection& selection) {
  const Catalog& catalog = store.catalog();
  std::vector<Work> works;
  for (const Label& label : catalog.labels) {
    works.push_back(label.kind == Kind::copy                   ? Work::copy
                    : label.kind != Kind::kernel               ? Work::none
                    : job::is_communication_kernel(label.name) ? Work::communication
                                                               : Work::compute);
  }
  std::map<uint32_t, std::vector<Lane>> devices;
  for (const Track& track : catalog.tracks) {
    if (catalog.processes[track.process].is_device)
      std::ranges::copy(track.lanes, std::back_inserter(devices[track.process]));
  }
  std::vector<Utilization> all;
  for (const auto& [process, lanes] : devices) {
    if (auto used = measure(store, process, lanes, works, selection))
      all.push_back(std::move(*used));
  }
  return all;
}

HostActivity host_during(const Store& store, const Gap& gap) {
  const Catalog& catalog = store.catalog();
  HostActivity best;
  std::pair<bool, int64_t> best_score(false, 0);
  for (const Track& track : catalog.tracks) {
    const Process& process = catalog.processes[track.process];
    if (process.is_device || process.group != catalog.processes[gap.process].group ||
        job::is_derived_process(process.name))
      continue;
    for (const Lane& lane : track.lanes) {
      std::map<std::string_view, GapOverlap> overlaps;
      add_overlaps(store, lane, gap, overlaps);
      for (const auto& [name, overlap] : overlaps) {
        const bool fills_half = overlap.inside >= gap.duration - gap.duration / 2;
        const std::pair score(fills_half, fills_half ? -overlap.longest : overlap.inside);
        if (score <= best_score) continue;
        best_score = score;
        best = {std::string(name), overlap.inside};
      }
    }
  }
  return best;
}

}  // namespace sonde::trace
