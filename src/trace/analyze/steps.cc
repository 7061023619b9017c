#include "trace/analyze/steps.h"

namespace sonde::trace {
namespace {

// By step, and then by rank.
std::map<int64_t, std::map<int64_t, int64_t>> delays_by_step(const Survey& survey,
                                                             const Collectives& collectives) {
  std::map<int64_t, std::map<int64_t, int64_t>> delays;
  for (const auto& [late, time] : collectives.delays) {
    const std::map<int64_t, int64_t>& steps = survey.host_of(late.process).steps;
    const auto after = steps.upper_bound(survey.store.start(late.event));
    if (const auto rank = survey.catalog.processes[late.process].rank;
        rank && after != steps.begin())
      accumulate(delays[std::prev(after)->second][*rank], time);
  }
  return delays;
}

}  // namespace

std::vector<StepUsage> steps_of(const Survey& survey, const std::vector<Utilization>& devices,
                                const Collectives& collectives) {
  std::map<int64_t, std::vector<const StepUsage*>> by_number;
  for (const Utilization& device : devices) {
    for (const StepUsage& step : device.steps) by_number[step.number].push_back(&step);
  }
  auto delays = delays_by_step(survey, collectives);
  std::map<int64_t, int64_t> starts;
  for (const auto& [group, host] : survey.hosts()) {
    for (const auto& [start, number] : host.steps) {
      int64_t& earliest = starts.try_emplace(number, start).first->second;
      earliest = std::min(earliest, start);
    }
  }
  std::vector<StepUsage> steps;
  std::vector<int64_t> durations;
  for (const auto& [number, parts] : by_number) {
    StepUsage& step = steps.emplace_back(number);
    step.at = starts[number] - survey.catalog.whole_start;
    for (const auto field :
         {&StepUsage::duration, &StepUsage::compute, &StepUsage::communication, &StepUsage::idle}) {
      for (const StepUsage* part : parts) step.*field += part->*field / std::ssize(parts);
    }
    const auto worst = std::ranges::max_element(delays[number], {},
                                                [](const auto& entry) { return entry.second; });
    if (worst != delays[number].end() && worst->second >= step.duration / 20)
      step.straggler = worst->first;
    durations.push_back(step.duration);
  }
  std::ranges::sort(durations);
  for (StepUsage& step : steps)
    step.stands_out = steps.size() >= 3 && step.duration / 3 > durations[durations.size() / 2] / 2;
  return steps;
}

}  // namespace sonde::trace
