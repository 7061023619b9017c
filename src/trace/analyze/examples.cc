#include "trace/analyze/examples.h"

namespace sonde::trace {

Example Examples::worst_gap(IdleCause cause) const {
  Example worst;
  int64_t most = 0;
  for (const Utilization& device : devices_) {
    const auto& [gap, time] = device.worst_gaps[static_cast<size_t>(cause)];
    if (time <= most) continue;
    most = time;
    worst = {gap.start - survey_.catalog.whole_start, gap.duration, gap.next};
  }
  return worst;
}

Example Examples::longest(Chore chore) const {
  Example longest;
  for (const auto& [group, host] : survey_.hosts()) {
    const auto [start, end] = host[chore].longest();
    if (end - start > longest.duration)
      longest = {start - survey_.catalog.whole_start, end - start};
  }
  return longest;
}

Example Examples::longest_delay(std::optional<int64_t> rank) const {
  Example longest;
  for (const auto& [late, time] : collectives_.delays) {
    if (time <= longest.duration || (rank && survey_.catalog.processes[late.process].rank != rank))
      continue;
    const int64_t arrival = survey_.store.start(late.event) - survey_.catalog.whole_start;
    longest = {arrival - time, time, late.event};
  }
  return longest;
}

}  // namespace sonde::trace
