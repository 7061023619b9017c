// Finds the place on the timeline that shows a loss best. Each is empty if there is none.
#pragma once

#include "trace/analyze/collectives.h"
#include "trace/analyze/utilization.h"

namespace sonde::trace {

class Examples {
 public:
  Examples(const Survey& survey, const std::vector<Utilization>& devices,
           const Collectives& collectives)
      : survey_(survey), devices_(devices), collectives_(collectives) {}

  Example worst_gap(IdleCause cause) const;
  Example longest(Chore chore) const;
  // The longest wait of the others for that rank, or for any, and the collective that ended it.
  Example longest_delay(std::optional<int64_t> rank) const;

 private:
  const Survey& survey_;
  const std::vector<Utilization>& devices_;
  const Collectives& collectives_;
};

}  // namespace sonde::trace
