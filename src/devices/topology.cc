#include "devices/topology.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace sonde::devices {
namespace {

std::optional<Link> links_to(const Endpoint& from, const std::string& peer) {
  std::optional<Link> sum;
  for (const Link& link : from.links) {
    if (link.peer != peer) continue;
    if (sum) sum->count += link.count;
    if (!sum) sum = link;
  }
  return sum;
}

// Any direct link beats any way over PCIe.
int64_t closeness(const Endpoint& a, const Endpoint& b) {
  const std::optional<Link> link = link_between(a, b);
  const int64_t pcie = static_cast<int>(Relation::unknown) - static_cast<int>(relation(a, b));
  const int64_t narrowness = !a.narrow_link.empty() || !b.narrow_link.empty() ? 1 : 0;
  return (link ? 16 + 64 * link->count / link->hops : 0) + 2 * pcie - narrowness;
}

using Score = std::pair<int64_t, int64_t>;  // The worst pair, and the sum.

// Growing a set greedily from each device gives a good one. Then all sets are tried, as far as the
// budget goes, which is all the way for up to 24 devices.
class Picker {
 public:
  Picker(const Topology& topology, size_t count) : count_(count) {
    for (const Endpoint& a : topology.devices) {
      if (a.is_usable) usable_.push_back(scores_.size());
      scores_.emplace_back();
      for (const Endpoint& b : topology.devices) scores_.back().push_back(closeness(a, b));
    }
    if (count > usable_.size())
      fail("cannot pick {} of {}", count, counted(usable_.size(), "usable device"));
  }

  std::vector<size_t> run() {
    for (const size_t seed : usable_) grow_from(seed);
    chosen_.clear();
    try_all(usable_, kNoPairs);
    std::ranges::sort(best_);
    return best_;
  }

 private:
  static constexpr Score kNoPairs = {INT64_MAX, 0};

  static Score joined(Score a, Score b) {
    return {std::min(a.first, b.first), a.second + b.second};
  }
  Score pair(size_t a, size_t b) const { return {scores_[a][b], scores_[a][b]}; }

  void offer(Score score) {
    if (best_.empty() || score > best_score_)
      std::tie(best_, best_score_) = std::tie(chosen_, score);
  }

  void grow_from(size_t next) {
    std::vector<Score> to_chosen(scores_.size(), kNoPairs);
    std::vector<size_t> left = usable_;
    Score total = kNoPairs;
    for (chosen_ = {next}; chosen_.size() < count_; chosen_.push_back(next)) {
      std::erase(left, next);
      for (const size_t i : left) to_chosen[i] = joined(to_chosen[i], pair(next, i));
      next = std::ranges::max(left, {}, [&](size_t i) { return to_chosen[i]; });
      total = joined(total, to_chosen[next]);
    }
    offer(total);
  }

  void try_all(std::span<const size_t> left, Score score) {
    if (chosen_.size() == count_) return offer(score);
    for (; chosen_.size() + left.size() >= count_ && budget_ > 0; left = left.subspan(1)) {
      Score with_it = score;
      for (const size_t i : chosen_) with_it = joined(with_it, pair(i, left[0]));
      budget_ -= std::ssize(chosen_) + 1;
      if (with_it.first < best_score_.first) continue;
      chosen_.push_back(left[0]);
      try_all(left.subspan(1), with_it);
      chosen_.pop_back();
    }
  }

  size_t count_;
  std::vector<std::vector<int64_t>> scores_;
  std::vector<size_t> usable_, chosen_, best_;
  Score best_score_;
  int64_t budget_ = 100'000'000;
};

// Adapters for RDMA come first: the others are mostly for management.
std::optional<size_t> nearest_adapter(const Topology& topology, const std::vector<size_t>& chosen) {
  if (topology.adapters.empty()) return std::nullopt;
  const auto cost = [&](const Endpoint& adapter) {
    int distance = 0;
    for (const size_t i : chosen)
      distance += static_cast<int>(relation(topology.devices[i], adapter));
    return std::tuple(!adapter.has_rdma, distance, -adapter.gigabytes_per_second);
  };
  return std::ranges::min_element(topology.adapters, {}, cost) - topology.adapters.begin();
}

std::vector<int64_t> nearest_cpus(const Topology& topology, const std::vector<size_t>& chosen) {
  std::set<int64_t> cpus;
  for (const size_t i : chosen)
    cpus.insert(topology.devices[i].cpus.begin(), topology.devices[i].cpus.end());
  std::vector<int64_t> allowed;
  std::ranges::set_intersection(cpus, topology.allowed_cpus, std::back_inserter(allowed));
  return allowed.empty() ? topology.allowed_cpus : allowed;
}

}  // namespace

Relation relation(const Endpoint& a, const Endpoint& b) {
  if (&a == &b) return Relation::loc;
  if (a.bridges.empty() || b.bridges.empty()) return Relation::unknown;
  const size_t shared = std::ranges::mismatch(a.bridges, b.bridges).in1 - a.bridges.begin();
  if (shared == 0) return a.numa == b.numa ? Relation::node : Relation::sys;
  if (shared == 1) return Relation::phb;
  // One switch is two levels of bridges.
  return std::max(a.bridges.size(), b.bridges.size()) <= shared + 1 ? Relation::pix : Relation::pxb;
}

std::optional<Link> link_between(const Endpoint& a, const Endpoint& b) {
  if (&a == &b || b.bus_id.empty()) return std::nullopt;
  if (std::optional<Link> direct = links_to(a, b.bus_id)) return direct;
  const std::optional<Link> up = links_to(a, ""), down = links_to(b, "");
  if (!up || !down) return std::nullopt;
  return up->count < down->count ? up : down;
}

Choice pick(const Topology& topology, size_t count) {
  const std::vector<size_t> chosen = Picker(topology, count).run();
  return {chosen, nearest_cpus(topology, chosen), nearest_adapter(topology, chosen)};
}

}  // namespace sonde::devices
