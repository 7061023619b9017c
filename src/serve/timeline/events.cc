#include "serve/timeline/events.h"

#include <bit>
#include <ranges>

#include "base/json.h"
#include "serve/search_pattern.h"
#include "trace/write/detail_json.h"

namespace sonde::serve {
namespace {

using trace::Kind;
using trace::Lane;
using trace::Store;

// As text, since a browser would round long numbers.
Json args_json(const Store& store, uint64_t i) {
  Json rows = Json::array();
  const Json args = Json::parse(store.args(i), nullptr, false);
  if (!args.is_object()) return rows;
  for (const auto& [key, value] : args.items()) {
    rows.push_back(Json::array({key, value.is_string() ? value.get<std::string>() : dump(value)}));
  }
  return rows;
}

// Matches are ordered by their starts, and then by their numbers.
std::optional<uint64_t> next_match(const Store& store, const std::vector<Lane>& lanes,
                                   const std::vector<char>& matches,
                                   std::pair<int64_t, int64_t> from, bool is_forward) {
  const auto key = [&](uint64_t i) { return std::pair<int64_t, int64_t>(store.start(i), i); };
  const auto is_before = [&](auto a, auto b) { return is_forward ? a < b : b < a; };
  std::optional<uint64_t> best;
  for (const Lane& lane : lanes) {
    const auto numbers = std::views::iota(lane.first, lane.last);
    const uint64_t split = *std::ranges::partition_point(
        numbers, [&](uint64_t i) { return is_forward ? key(i) <= from : key(i) < from; });
    for (uint64_t i = is_forward ? split : split - 1; i >= lane.first && i < lane.last;
         is_forward ? ++i : --i) {
      if (best && !is_before(key(i), key(*best))) break;
      if (matches[store.label_number(i)] != 0) best = i;
    }
  }
  return best;
}

// A trace that is read again numbers its events anew.
std::optional<uint64_t> event_at(const Store& store, int64_t start, int64_t duration,
                                 int64_t guess) {
  const auto fits = [&](uint64_t i) {
    return store.start(i) == start && store.duration(i) == duration;
  };
  if (static_cast<uint64_t>(guess) < store.size() && fits(guess)) return guess;
  std::vector<uint64_t> found;
  for (const Lane& lane : Viewport(store, {}).lanes) {
    for (uint64_t i = store.first_from(lane, start); i < lane.last && store.start(i) <= start;
         ++i) {
      if (fits(i)) found.push_back(i);
    }
  }
  return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
}

std::optional<uint64_t> named_event(const Store& store, const Query& query) {
  if (!query.has("start")) return event_number(store, query);
  return event_at(store, store.catalog().whole_start + query.number("start"),
                  query.number("duration"), query.number("id"));
}

}  // namespace

uint64_t event_number(const Store& store, const Query& query) {
  const auto id = static_cast<uint64_t>(query.number("id"));
  if (id >= store.size()) fail("there is no such event");
  return id;
}

Json place_json(const Store& store, uint64_t i) {
  return {{"id", i},
          {"name", store.label(i).name},
          {"track", store.place(i).track},
          {"depth", store.place(i).depth},
          {"start", store.start(i) - store.catalog().whole_start},
          {"duration", store.duration(i)}};
}

Json event_json(const Store& store, std::optional<uint64_t> found) {
  constexpr size_t kMostLinked = 100;
  if (!found) return {};
  const uint64_t i = *found;
  const Kind kind = store.label(i).kind;
  const auto value_if = [&](Kind wanted) {
    return kind == wanted && store.value(i) >= 0 ? Json(store.value(i)) : Json();
  };
  const std::span<const trace::Link> linked = store.linked(i);
  Json others = Json::array();
  for (const trace::Link& link : linked.first(std::min(linked.size(), kMostLinked))) {
    if (link.event != i && link.event < store.size() && store.label(link.event).kind != Kind::core)
      others.push_back(place_json(store, link.event));
  }
  Json json = place_json(store, i);
  json.update(
      {{"kind", trace::kKindNames[static_cast<int>(kind)]},
       {"state", trace::kStateNames[static_cast<int>(store.state(i))]},
       {"where",
        store.catalog().processes[store.track(i).process].title() + " / " + store.track(i).title()},
       {"cpu", value_if(Kind::api)},
       {"bytes", value_if(Kind::copy)},
       {"value", kind == Kind::counter ? Json(std::bit_cast<double>(store.value(i))) : Json()},
       {"args", args_json(store, i)},
       {"counters", series_json(counter_series(store, i))},
       {"linked", others}});
  return json;
}

std::string event(OpenTrace& run, const Query& query) {
  return dump(event_json(run.store(), named_event(run.store(), query)));
}

// The event at the middle of the viewport, or else the longest in it.
std::string pick(OpenTrace& run, const Query& query) {
  const Store& store = run.store();
  const Viewport view(store, query);
  const int64_t middle = view.from / 2 + view.to / 2;
  const auto score = [&](uint64_t i) {
    return std::pair(store.start(i) <= middle && middle <= store.start(i) + store.duration(i),
                     store.duration(i));
  };
  std::optional<uint64_t> best;
  for (const Lane& lane : view.lanes) {
    const uint64_t first = store.first_from(lane, view.from);
    if (store.track(lane.first).is_counter && first > lane.first) best = first - 1;
    for (uint64_t i = first; i < lane.last && store.start(i) <= view.to; ++i) {
      if (!best || score(i) >= score(*best)) best = i;
    }
  }
  return dump(event_json(store, best));
}

// It goes on from the event `id` if there is one, and around the end.
std::string search(OpenTrace& run, const Query& query) {
  const Store& store = run.store();
  const Viewport view(store, query);
  const std::vector<char> matches = matching_labels(store, query.text("pattern"));
  const bool is_forward = query.number("step") > 0;
  std::optional<uint64_t> found;
  if (const std::optional<uint64_t> own =
          query.number("id", -1) >= 0 ? named_event(store, query) : std::nullopt) {
    found = next_match(store, view.lanes, matches, {store.start(*own), *own}, is_forward);
  } else if (query.has("start")) {
    found = next_match(
        store, view.lanes, matches,
        {store.catalog().whole_start + query.number("start"), is_forward ? INT64_MAX : 0},
        is_forward);
  }
  if (!found)
    found =
        next_match(store, view.lanes, matches, {is_forward ? INT64_MIN : INT64_MAX, 0}, is_forward);
  if (!found) SearchPattern(query.text("pattern")).check();
  int64_t count = 0;
  int64_t position = 0;
  uint64_t steps = 0;
  for (const Lane& lane : view.lanes) {
    for (uint64_t i = lane.first; found && i < lane.last; ++i, store.limit_memory(steps)) {
      if (matches[store.label_number(i)] == 0) continue;
      ++count;
      if (std::pair(store.start(i), i) <= std::pair(store.start(*found), *found)) ++position;
    }
  }
  return dump({{"count", count}, {"position", position}, {"event", event_json(store, found)}});
}

}  // namespace sonde::serve
