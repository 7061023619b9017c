// What the analyses of a summary share: which events are a device's work, and what each host did.
#pragma once

#include <map>
#include <queue>

#include "trace/selection.h"
#include "trace/vocabulary.h"

namespace sonde::trace {

enum class Work : uint8_t { none, compute, communication, copy };

struct Span {
  int64_t start = 0;
  int64_t end = 0;
};

// Sorted and disjoint.
class Spans {
 public:
  void add(Span span) { spans_.push_back(span); }
  void finish();

  int64_t overlap(Span span) const;
  int64_t length() const { return overlap({INT64_MIN, INT64_MAX}); }
  Span longest() const;  // Of no length if there is none.
  // The last that starts at or before `time`; null if there is none.
  const Span* last_from(int64_t time) const;

 private:
  std::vector<Span> spans_;
};

// Of one process and its devices.
struct HostSide {
  std::array<Spans, static_cast<size_t>(Chore::none)> chores;
  std::map<int64_t, int64_t> steps;  // The number of each, by its start.
  int64_t steps_end = INT64_MIN;
  Span extent{kLatest, -kLatest};

  const Spans& operator[](Chore chore) const { return chores[static_cast<size_t>(chore)]; }
};

class Survey {
 public:
  Survey(const Store& store, const Selection& selection);

  // None also for what is not selected, has no time, or does not count as the device's use.
  Work work_of(uint64_t event, const Process& device) const {
    const Work work = works_[store.label_number(event)];
    const bool counts = store.state(event) == State::done &&
                        (work != Work::copy || device.usage == Usage::all_work);
    return work != Work::none && counts && selection.has(store, event) ? work : Work::none;
  }
  const HostSide& host_of(uint32_t process) const {
    return hosts_.at(catalog.processes[process].group);
  }

  const std::map<std::string, HostSide>& hosts() const { return hosts_; }

  const Store& store;
  const Catalog& catalog;
  const Selection& selection;
  std::map<uint32_t, std::vector<Lane>> devices;  // By their process.

 private:
  void add_host_events();

  std::vector<Work> works_;
  std::map<std::string, HostSide> hosts_;
};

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
    } while (i < last && store.start(i) < until);
    if (i < last) heads.emplace(store.start(i), i, last);
  }
}

// Finds the calls that launched events which come nearly in the order of their links.
class Launchers {
 public:
  explicit Launchers(const Store& store) : store_(store) {}

  std::span<const Link> linked(uint64_t event);
  std::optional<uint64_t> of(uint64_t event) { return store_.launcher(linked(event)); }

 private:
  const Store& store_;
  size_t last_ = 0;
};

}  // namespace sonde::trace
