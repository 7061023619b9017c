#include "profile/analyze/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/text.h"
#include "job/runtimes.h"

namespace sonde::profile {
namespace {

struct Amount {
  uint64_t samples = 0;
  double value = 0;

  void operator+=(const Amount& other) {
    samples += other.samples;
    value += other.value;
  }
};

class Summarizer {
 public:
  Summarizer(const Profile& profile, Unit unit) : profile_(profile), unit_(unit) {}

  Summary run() {
    build_calls();
    classify_calls();
    number_lines();
    summary_.functions.resize(profile_.functions.size());
    summary_.work.resize(profile_.functions.size());
    summary_.sites.resize(profile_.sites.size());
    for (member_ = 0; member_ < profile_.members.size(); ++member_) add_member();
    sort();
    return std::move(summary_);
  }

 private:
  struct Role {
    bool is_outermost = false;  // No caller above it is the same function.
    bool is_waiting = false;
    int64_t edge = -1;  // Unless the same edge is above it.
  };

  void build_calls() {
    std::unordered_map<uint64_t, uint32_t> numbers;
    summary_.calls.resize(1);
    call_of_.resize(profile_.nodes.size());
    for (size_t i = 1; i < profile_.nodes.size(); ++i) {
      uint32_t call = call_of_[profile_.nodes[i].parent];
      const std::vector<Line>& lines = profile_.sites[profile_.nodes[i].site].lines;
      for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
        const auto [entry, is_new] =
            numbers.try_emplace(uint64_t{call} << 32 | line->function, summary_.calls.size());
        if (is_new) {
          summary_.calls[call].children.push_back(entry->second);
          summary_.calls.push_back({{}, call, line->function});
        }
        call = entry->second;
      }
      call_of_[i] = call;
    }
  }

  void classify_calls() {
    roles_.resize(summary_.calls.size());
    std::vector<uint32_t> open_functions(profile_.functions.size());
    std::map<std::pair<uint32_t, uint32_t>, std::pair<int64_t, uint32_t>> open_edges;
    std::vector<std::pair<uint32_t, bool>> pending;
    for (const uint32_t child : summary_.calls[0].children) pending.emplace_back(child, true);
    while (!pending.empty()) {
      const auto [number, is_entry] = pending.back();
      pending.pop_back();
      const Call& call = summary_.calls[number];
      const int step = is_entry ? 1 : -1;
      open_functions[call.function] += step;
      if (call.parent != 0) {
        const std::pair key(summary_.calls[call.parent].function, call.function);
        const auto [edge, is_new] = open_edges.try_emplace(key, edges_.size(), 0);
        if (is_new) edges_.push_back(&summary_.edges[key]);
        edge->second.second += step;
        if (is_entry && edge->second.second == 1) roles_[number].edge = edge->second.first;
      }
      if (!is_entry) continue;
      roles_[number].is_outermost = open_functions[call.function] == 1;
      roles_[number].is_waiting = roles_[call.parent].is_waiting ||
                                  job::is_waiting_function(profile_.functions[call.function].name);
      pending.emplace_back(number, false);
      for (const uint32_t child : call.children) pending.emplace_back(child, true);
    }
  }

  void number_lines() {
    std::map<std::tuple<uint32_t, std::string_view, uint32_t>, size_t> numbers;
    for (const Site& site : profile_.sites) {
      const Line& line = site.lines.front();
      const auto [entry, is_new] =
          numbers.try_emplace({line.function, line.file, line.number}, numbers.size());
      if (is_new) summary_.lines.push_back({&line});
      line_of_.push_back(entry->second);
    }
  }

  void note(Spread& spread, const Amount& amount) const {
    spread.samples += amount.samples;
    spread.average += amount.value / static_cast<double>(profile_.members.size());
    if (member_ == 0 || amount.value > spread.highest)
      std::tie(spread.highest, spread.highest_member) = std::pair(amount.value, member_);
    if (member_ == 0 || amount.value < spread.lowest)
      std::tie(spread.lowest, spread.lowest_member) = std::pair(amount.value, member_);
  }

  void add_member() {
    const std::vector<Sample>& samples = profile_.members[member_].samples;
    double seconds = 0;
    for (const Sample& sample : samples) seconds += sample.seconds;
    std::vector<Amount> self(summary_.calls.size());
    std::vector<Amount> sites(summary_.sites.size());
    std::vector<Amount> lines(summary_.lines.size());
    for (const Sample& sample : samples) {
      const Amount amount{sample.count,
                          unit_ == Unit::shares ? sample.seconds / seconds : sample.seconds};
      self[call_of_[sample.node]] += amount;
      sites[profile_.nodes[sample.node].site] += amount;
      lines[line_of_[profile_.nodes[sample.node].site]] += amount;
    }
    for (size_t i = 0; i < sites.size(); ++i) note(summary_.sites[i], sites[i]);
    for (size_t i = 0; i < lines.size(); ++i) note(summary_.lines[i].self, lines[i]);
    add_calls(self);
  }

  void add_calls(const std::vector<Amount>& self) {
    std::vector<Amount> total = self;
    std::vector<std::array<Amount, 3>> functions(profile_.functions.size());
    std::vector<Amount> edges(edges_.size());
    for (size_t i = summary_.calls.size(); i-- > 1;) {
      Call& call = summary_.calls[i];
      total[call.parent] += total[i];
      note(call.self, self[i]);
      note(call.total, total[i]);
      auto& [own, whole, work] = functions[call.function];
      own += self[i];
      if (roles_[i].is_outermost) whole += total[i];
      if (!roles_[i].is_waiting) work += self[i];
      if (roles_[i].edge >= 0) edges[roles_[i].edge] += total[i];
    }
    note(summary_.calls[0].total, total[0]);
    note(summary_.whole, total[0]);
    for (size_t i = 0; i < edges.size(); ++i) note(*edges_[i], edges[i]);
    for (size_t i = 0; i < functions.size(); ++i) {
      note(summary_.functions[i].self, functions[i][0]);
      note(summary_.functions[i].total, functions[i][1]);
      note(summary_.work[i], functions[i][2]);
    }
  }

  void sort() {
    for (Call& call : summary_.calls) {
      std::ranges::stable_sort(call.children, std::greater(),
                               [&](uint32_t child) { return summary_.calls[child].total.average; });
    }
    std::erase_if(summary_.lines, [](const HotLine& hot) {
      return hot.self.samples == 0 || hot.line->number == 0;
    });
    std::ranges::stable_sort(summary_.lines, std::greater(),
                             [](const HotLine& hot) { return hot.self.average; });
    summary_.ranking.resize(profile_.functions.size());
    std::iota(summary_.ranking.begin(), summary_.ranking.end(), 0);
    std::erase_if(summary_.ranking,
                  [&](uint32_t i) { return summary_.functions[i].total.samples == 0; });
    std::ranges::sort(summary_.ranking, {}, [&](uint32_t i) {
      return std::tuple(-summary_.functions[i].self.average, -summary_.functions[i].total.average,
                        std::string_view(profile_.functions[i].name));
    });
  }

  const Profile& profile_;
  Unit unit_;
  Summary summary_;
  size_t member_ = 0;
  std::vector<uint32_t> call_of_;  // For each node.
  std::vector<size_t> line_of_;    // For each site.
  std::vector<Role> roles_;        // For each call.
  std::vector<Spread*> edges_;
};

}  // namespace

Summary summarize(const Profile& profile, Unit unit) { return Summarizer(profile, unit).run(); }

std::vector<uint32_t> find_imbalance(const Profile& profile, const Summary& summary) {
  const auto excess = [&](uint32_t i) { return summary.work[i].highest - summary.work[i].average; };
  const double period = static_cast<double>(profile.period_ns) / 1e9;
  std::vector<uint32_t> found;
  for (const uint32_t i : summary.ranking) {
    // A count of n samples varies by its square root; four times that is no chance.
    const bool is_real = excess(i) * excess(i) > 16 * summary.work[i].highest * period;
    if (is_real && excess(i) >= 0.01 * summary.whole.highest) found.push_back(i);
  }
  std::ranges::stable_sort(found, std::greater(), excess);
  return found;
}

std::string too_few_samples(const Profile& profile) {
  constexpr uint64_t kEnough = 200;
  if (profile.totals.samples == 0)
    return "there are no samples: the run was too short, or used no CPU time";
  if (profile.totals.samples >= kEnough * profile.members.size()) return {};
  return fmt::format(
      "too few samples to go by ({}{}): shares may be off by 7 points or more; run longer or "
      "sample faster",
      profile.totals.samples / profile.members.size(),
      profile.members.size() > 1 ? " for each rank" : "");
}

}  // namespace sonde::profile
