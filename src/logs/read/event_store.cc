#include "logs/read/event_store.h"

#include <algorithm>

namespace sonde::logs {
namespace {

constexpr size_t kMostEvents = 24000;

std::string key_of(const Event& event) {
  return fmt::format("{} {} {} {} {}", event.file, event.run, event.pid.value_or(-1),
                     event.rank.value_or(-1), event.kind);
}

// The first occurrence stands for all, unless the job went on after it or a later one is its end.
void fold(Event& known, Event&& again) {
  const bool has_gone_on = again.progress.steps - known.progress.steps >= kTellingSteps;
  again.count += known.count;
  again.is_routine = known.is_routine || has_gone_on;
  const bool says_more = !known.is_traceback && !known.rule->is_device_failure() &&
                         std::tuple(again.is_final, again.is_traceback, again.severity) >
                             std::tuple(known.is_final, false, known.severity);
  if (has_gone_on || says_more) {
    if (!again.frame.is_known()) again.frame = known.frame;
    known = std::move(again);
    return;
  }
  if (again.frame.is_known() && (!known.frame.is_known() || (again.is_final && !known.is_final)))
    known.frame = again.frame;
  known.is_final |= again.is_final;
  known.severity = std::max(known.severity, again.severity);
  known.count = again.count;
  known.last_line = again.last_line;
  known.progress = again.progress;
  known.rank_steps = again.rank_steps;
  known.is_superseded &= again.is_superseded;
}

}  // namespace

size_t EventStore::add(Event event) {
  const auto [known, is_new] = by_key_.try_emplace(key_of(event), events_.size());
  if (is_new) {
    events_.push_back(std::move(event));
  } else {
    fold(events_[known->second], std::move(event));
  }
  return known->second;
}

bool EventStore::is_full() const { return events_.size() >= kMostEvents; }

void EventStore::make_room() {
  const size_t latest = events_.size() - kMostEvents / 4;
  size_t telling = 0;
  bool drops_errors = false;
  std::erase_if(events_, [&](const Event& event) {
    const bool may_be_cause = event.is_final || event.role() >= Role::stop;
    const bool is_kept = std::cmp_greater_equal(&event - events_.data(), latest) ||
                         event.role() == Role::root ||
                         (may_be_cause && ++telling < kMostEvents / 2);
    drops_errors |= !is_kept && event.severity >= Severity::error;
    return !is_kept;
  });
  // Even those that explain all others are bounded.
  if (events_.size() > kMostEvents * 7 / 8)
    events_.erase(events_.begin() + kMostEvents / 2, events_.end() - kMostEvents / 4);
  if (drops_errors) warnings_.add("there are too many different errors to list them all");
  by_key_.clear();
  for (size_t i = 0; i < events_.size(); ++i) by_key_.emplace(key_of(events_[i]), i);
}

}  // namespace sonde::logs
