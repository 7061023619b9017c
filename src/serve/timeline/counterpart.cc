// Pairs an event with the one of another run that has its name, rank, stream, step and number.
#include "base/json.h"
#include "serve/timeline/events.h"

namespace sonde::serve {
namespace {

// The events of one name on one track.
struct Occurrences {
  const trace::Track* track = nullptr;
  const trace::Process* process = nullptr;
  std::vector<uint64_t> events;  // In the order of time.
};

std::vector<Occurrences> occurrences_of(const trace::Store& store, const trace::Label& wanted) {
  std::vector<char> matches;
  for (const trace::Label& label : store.catalog().labels)
    matches.push_back(static_cast<char>(label.name == wanted.name && label.kind == wanted.kind));
  std::vector<Occurrences> all;
  uint64_t steps = 0;
  for (const trace::Track& track : store.catalog().tracks) {
    Occurrences own{&track, &store.catalog().processes[track.process]};
    for (uint64_t i = track.lanes[0].first; i < track.lanes.back().last;
         ++i, store.limit_memory(steps)) {
      if (matches[store.label_number(i)] != 0) own.events.push_back(i);
    }
    std::ranges::stable_sort(own.events, {}, [&](uint64_t i) { return store.start(i); });
    if (!own.events.empty()) all.push_back(std::move(own));
  }
  return all;
}

// Keeps those that fit, unless none does. Returns whether any did.
template <typename Fits>
bool narrow(std::vector<Occurrences>& all, const Fits& fits) {
  if (std::ranges::none_of(all, fits)) return false;
  std::erase_if(all, std::not_fn(fits));
  return true;
}

// A kernel belongs to the step that launched it.
std::optional<int64_t> step_of(const trace::Survey& survey, uint64_t event) {
  const trace::Store& store = survey.store;
  const trace::HostSide& host = survey.host_of(store.track(event).process);
  const bool is_launched = is_device_work(store.label(event).kind);
  const uint64_t origin = is_launched ? store.launcher(store.linked(event)).value_or(event) : event;
  const auto after = host.steps.upper_bound(store.start(origin));
  return after == host.steps.begin() ? std::nullopt : std::optional(std::prev(after)->second);
}

bool has_step(const trace::Survey& survey, const Occurrences& own, std::optional<int64_t> step) {
  return step && std::ranges::any_of(survey.hosts().at(own.process->group).steps,
                                     [&](const auto& entry) { return entry.second == *step; });
}

void keep_step(const trace::Survey& survey, std::optional<int64_t> step, Occurrences& own) {
  std::erase_if(own.events, [&](uint64_t i) { return step_of(survey, i) != step; });
}

// Runs number their threads and streams differently, so another one will do if each run has the
// name on only one. Null if there is none, or several.
Occurrences* like_track(const Occurrences& own, bool is_only, std::vector<Occurrences>& others) {
  const auto has_rank = [&](const Occurrences& other) {
    return other.process->rank == own.process->rank;
  };
  if (!narrow(others, has_rank) && others.size() > 1) return nullptr;
  narrow(others, [&](const Occurrences& other) { return other.process->pid == own.process->pid; });
  const bool is_same =
      narrow(others, [&](const Occurrences& other) { return other.track->tid == own.track->tid; });
  return others.size() == 1 && (is_same || is_only) ? others.data() : nullptr;
}

}  // namespace

// `pairing` says how the two were paired, so that the page can tell what is doubtful.
std::string counterpart(OpenTrace& run, OpenTrace& other, const Query& query) {
  const trace::Store& store = run.store();
  const uint64_t id = event_number(store, query);
  std::vector<Occurrences> here = occurrences_of(store, store.label(id));
  std::vector<Occurrences> there = occurrences_of(other.store(), store.label(id));
  Occurrences& own = *std::ranges::find(here, &store.track(id), &Occurrences::track);
  const auto tracks_of_rank = std::ranges::count(
      here, own.process->rank, [](const Occurrences& one) { return one.process->rank; });
  Occurrences* like = like_track(own, tracks_of_rank == 1, there);
  if (like == nullptr) return "null";
  const std::optional<int64_t> step = step_of(run.survey(), id);
  const bool shares_step = has_step(other.survey(), *like, step);
  if (shares_step) {
    keep_step(run.survey(), step, own);
    keep_step(other.survey(), step, *like);
  }
  const size_t number = std::ranges::find(own.events, id) - own.events.begin();
  if (number >= like->events.size()) return "null";
  Json json = event_json(other.store(), like->events[number]);
  json["pairing"] = {{"number", number + 1},
                     {"count", own.events.size()},
                     {"other_count", like->events.size()},
                     {"step", or_null(step)},
                     {"other_step", or_null(step_of(other.survey(), like->events[number]))},
                     {"within_step", shares_step},
                     {"same_track", like->track->tid == own.track->tid &&
                                        like->process->rank == own.process->rank}};
  return dump(json);
}

}  // namespace sonde::serve
