// The same collective on several ranks.
#include <set>

#include "base/json.h"
#include "serve/timeline/events.h"

namespace sonde::serve {

// Each is its members' tracks, depths and starts. Too many would only hide the events.
std::string collectives(OpenTrace& run, const Query& query) {
  constexpr size_t kMostDrawn = 120;
  constexpr size_t kMostPoints = 20'000;
  const trace::Store& store = run.store();
  const Viewport view(store, query);
  std::set<uint32_t> tracks;
  std::vector<const std::vector<uint64_t>*> seen;
  size_t points = 0;
  for (const std::vector<uint64_t>& events : run.collectives()) {
    for (const uint64_t i : events) tracks.insert(store.place(i).track);
    const auto is_seen = [&](uint64_t i) {
      return store.start(i) <= view.to && store.start(i) + store.duration(i) >= view.from;
    };
    if (std::ranges::none_of(events, is_seen)) continue;
    seen.push_back(&events);
    points += events.size();
  }
  Json drawn = Json::array();
  for (size_t n = 0; n < seen.size() && seen.size() <= kMostDrawn && points <= kMostPoints; ++n) {
    Json& members = drawn.emplace_back();
    for (const uint64_t i : *seen[n]) members.push_back(point_json(store, i));
  }
  return dump({{"tracks", tracks}, {"count", seen.size()}, {"drawn", drawn}});
}

// Its members, the last to come first; none if the event is in no collective.
std::string collective(OpenTrace& run, const Query& query) {
  const trace::Store& store = run.store();
  const uint64_t id = event_number(store, query);
  Json members = Json::array();
  for (const std::vector<uint64_t>& events : run.collectives()) {
    if (std::ranges::count(events, id) == 0) continue;
    for (const uint64_t i : events) {
      const trace::Process& process = store.catalog().processes[store.track(i).process];
      members.emplace_back(place_json(store, i))["who"] = process.title();
    }
  }
  return dump(members);
}

}  // namespace sonde::serve
