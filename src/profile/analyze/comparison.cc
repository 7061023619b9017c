#include "profile/analyze/comparison.h"

#include <algorithm>
#include <cmath>

#include "profile/analyze/summary.h"

namespace sonde::profile {

std::vector<Change> compare(const Profile& before, const Profile& after) {
  std::map<std::string, Change> by_name;
  std::map<std::string, double> variances;
  for (const Profile* profile : {&before, &after}) {
    const Summary summary = summarize(*profile);
    for (const uint32_t i : summary.ranking) {
      const Cost& cost = summary.functions[i];
      Change& change = by_name[profile->functions[i].name];
      (profile == &before ? change.self_before : change.self_after) += cost.self.average;
      (profile == &before ? change.total_before : change.total_after) += cost.total.average;
      variances[profile->functions[i].name] +=
          cost.self.average * cost.self.average /
          static_cast<double>(std::max<uint64_t>(cost.self.samples, 1));
    }
  }
  std::vector<Change> changes;
  for (auto& [name, change] : by_name) {
    const double difference = change.self_after - change.self_before;
    change.name = name;
    change.is_noise = difference * difference <= 9 * variances[name];
    changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, std::greater(), [](const Change& change) {
    return std::abs(change.self_after - change.self_before);
  });
  return changes;
}

}  // namespace sonde::profile
