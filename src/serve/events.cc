// Single events, and sets of them: picking, totalling, searching and exporting.
#include <bit>
#include <ranges>

#include "base/json.h"
#include "serve/viewport.h"
#include "trace/write/detail_json.h"

namespace sonde::serve {
namespace {

using trace::Kind;
using trace::Lane;
using trace::Store;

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
          {"start", store.start(i) - store.catalog().start},
          {"duration", store.duration(i)}};
}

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

// Calls visit(i), until it returns false, for the events with a name on the same rank.
void for_each_named(const Store& store, const std::string& name, std::optional<int64_t> rank,
                    const std::function<bool(uint64_t)>& visit) {
  std::vector<char> matches;
  for (const trace::Label& label : store.catalog().labels)
    matches.push_back(static_cast<char>(label.name == name && label.kind != Kind::core));
  for (const trace::Track& track : store.catalog().tracks) {
    const std::optional<int64_t> own = store.catalog().processes[track.process].rank;
    for (uint64_t i = track.lanes[0].first; i < track.lanes.back().last && (!rank || own == rank);
         ++i) {
      if (matches[store.label_number(i)] != 0 && !visit(i)) return;
    }
  }
}

}  // namespace

std::string event(OpenRun& run, const Query& query) {
  return dump(event_json(run.store(), event_number(run.store(), query)));
}

// The event at the middle of the viewport, or else the longest in it.
std::string pick(OpenRun& run, const Query& query) {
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

std::string area(OpenRun& run, const Query& query) {
  constexpr size_t kMostRows = 1000;
  struct Total {
    int64_t time = 0;  // Within the area.
    int64_t count = 0;
    uint64_t longest = 0;
  };
  const Store& store = run.store();
  const Viewport view(store, query);
  std::vector<Total> totals(store.catalog().labels.size());
  uint64_t steps = 0;
  for (const Lane& lane : view.lanes) {
    for (uint64_t i = store.first_from(lane, view.from); i < lane.last && store.start(i) <= view.to;
         ++i, store.limit_memory(steps)) {
      Total& total = totals[store.label_number(i)];
      if (total.count++ == 0 || store.duration(i) > store.duration(total.longest))
        total.longest = i;
      trace::accumulate(total.time,
                        std::max<int64_t>(0, std::min(view.to, store.start(i) + store.duration(i)) -
                                                 std::max(view.from, store.start(i))));
    }
  }
  std::erase_if(totals, [](const Total& total) { return total.count == 0; });
  std::ranges::stable_sort(totals, std::greater(), &Total::time);
  Json rows = Json::array();
  for (const Total& total : std::span(totals).first(std::min(totals.size(), kMostRows))) {
    rows.push_back({{"name", store.label(total.longest).name},
                    {"label", store.label_number(total.longest)},
                    {"kernel", store.label(total.longest).kind == Kind::kernel},
                    {"count", total.count},
                    {"time", total.time},
                    {"longest", total.longest}});
  }
  return dump({{"events", steps}, {"rows", rows}});
}

// It goes on from the event `id` if there is one, and around the end.
std::string search(OpenRun& run, const Query& query) {
  const Store& store = run.store();
  const Viewport view(store, query);
  const std::vector<char> matches = matching_labels(store, query.text("pattern"));
  const bool is_forward = query.number("step") > 0;
  std::optional<uint64_t> found;
  if (query.number("id", -1) >= 0)
    found = next_match(store, view.lanes, matches,
                       {store.start(event_number(store, query)), query.number("id")}, is_forward);
  if (!found)
    found =
        next_match(store, view.lanes, matches, {is_forward ? INT64_MIN : INT64_MAX, 0}, is_forward);
  int64_t count = 0;
  int64_t position = 0;
  for (uint64_t i = 0, steps = 0; found && i < store.size(); ++i, store.limit_memory(steps)) {
    if (matches[store.label_number(i)] == 0) continue;
    ++count;
    if (std::pair(store.start(i), i) <= std::pair(store.start(*found), *found)) ++position;
  }
  return dump({{"count", count}, {"position", position}, {"event", event_json(store, found)}});
}

std::string counterpart(OpenRun& run, OpenRun& other, const Query& query) {
  const Store& store = run.store();
  const uint64_t id = event_number(store, query);
  const std::string& name = store.label(id).name;
  const std::optional<int64_t> rank = store.catalog().processes[store.track(id).process].rank;
  int64_t earlier = 0;
  for_each_named(store, name, rank, [&](uint64_t i) { return i < id && ++earlier > 0; });
  std::optional<uint64_t> found;
  for (const std::optional<int64_t> wanted : {rank, std::optional<int64_t>()}) {
    if (!found)
      for_each_named(other.store(), name, wanted,
                     [&](uint64_t i) { return found = i, earlier-- > 0; });
  }
  return dump(event_json(other.store(), found));
}

void export_kernels(OpenRun& run, const Query& query, const trace::Write& write) {
  const Store& store = run.store();
  const Viewport view(store, query);
  std::set<uint64_t> lanes;
  std::set<int64_t> labels;
  for (const Lane& lane : view.lanes) lanes.insert(lane.first);
  const std::string list = query.text("labels");
  for (const std::string_view label : split(list, ','))
    labels.insert(parse_integer(label).value_or(-1));
  dump_kernels(
      store,
      [&](uint64_t i) {
        return labels.contains(store.label_number(i)) && store.start(i) <= view.to &&
               store.start(i) + store.duration(i) >= view.from &&
               lanes.contains(store.place(i).lane.first);
      },
      write);
}

}  // namespace sonde::serve
