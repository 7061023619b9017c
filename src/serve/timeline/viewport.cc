#include "serve/timeline/viewport.h"

#include "base/json.h"
#include "base/json_writer.h"
#include "serve/search_pattern.h"

namespace sonde::serve {
namespace {

using trace::Block;
using trace::Store;

// What is drawn as one box.
struct Span {
  Block block;
  uint64_t first = 0;
  uint64_t count = 0;
};

// Whatever is narrower than a pixel joins its neighbours within that pixel, and is never dropped.
std::vector<Span> spans_of(const Store& store, trace::Lane lane, int64_t from, int64_t to,
                           int64_t pixel) {
  if (store.track(lane.first).is_counter)
    from = std::min(from, store.start(std::max(store.first_from(lane, from), lane.first + 1) - 1));
  constexpr size_t kMostSpans = 50'000;
  std::vector<Span> spans;
  store.scan(lane, from, to, pixel, [&](const Block& block, uint64_t first, uint64_t count) {
    if (spans.empty() ||
        (block.end - spans.back().block.start > 2 * pixel && spans.size() < kMostSpans))
      return spans.push_back({block, first, count});
    spans.back().block.add(block);
    spans.back().count = first + count - spans.back().first;
  });
  return spans;
}

uint32_t label_of(const Store& store, const Span& span) {
  return std::min<size_t>(span.block.label, store.catalog().labels.size() - 1);
}

bool has_match(const Store& store, const Span& span, const std::vector<char>& matches) {
  for (uint64_t i = span.first; i < span.first + span.count; ++i) {
    if (matches[store.label_number(i)] != 0) return true;
  }
  return false;
}

Json arrows_json(const Store& store, const std::vector<uint64_t>& events) {
  constexpr size_t kMostArrows = 150;
  Json arrows = Json::array();
  for (const uint64_t i : events.size() <= kMostArrows ? events : std::vector<uint64_t>()) {
    const std::optional<uint64_t> call =
        is_device_work(store.label(i).kind) ? store.launcher(store.linked(i)) : std::nullopt;
    if (!call) continue;
    arrows.push_back(Json::array({point_json(store, *call), point_json(store, i)}));
  }
  return arrows;
}

// Six numbers: start, duration, label, count, flags, and the busy time or a counter's value.
// Flag 1 is a match, and 2 an event that is not done.
void write_span(const Store& store, const Span& span, bool is_counter, bool is_match,
                JsonWriter& out) {
  const Block& block = span.block;
  const bool is_not_done = span.count == 1 && store.state(span.first) != trace::State::done;
  out.number(block.start - store.catalog().whole_start).number(block.end - block.start);
  out.number(label_of(store, span)).number(span.count);
  out.number((is_match ? 1 : 0) | (is_not_done ? 2 : 0));
  is_counter ? out.number(block.weight) : out.number(block.busy);
}

void write_names(const Store& store, const std::vector<bool>& is_used, JsonWriter& out) {
  out.begin_object();
  for (size_t i = 0; i < is_used.size(); ++i) {
    if (is_used[i])
      out.key(std::to_string(i)).string(shortened(store.catalog().labels[i].name, 200));
  }
  out.end_object();
}

}  // namespace

Viewport::Viewport(const Store& store, const Query& query)
    : from(store.catalog().whole_start + query.number("from", 0)),
      to(store.catalog().whole_start + query.number("to", trace::kLatest)) {
  constexpr size_t kMostLanes = 10'000'000;
  const std::vector<trace::Track>& tracks = store.catalog().tracks;
  const std::string list = query.text("lanes");
  for (std::string_view name : split(list, ',')) {
    const uint64_t track = take_integer(name).value_or(-1);
    const uint64_t last = take_prefix(name, "-") ? take_integer(name).value_or(-1) : track;
    if (track > last || last >= tracks.size() || lanes.size() > kMostLanes)
      fail("there is no such lane");
    for (uint64_t whole = track; name.empty() && whole <= last; ++whole)
      std::ranges::copy(tracks[whole].lanes, std::back_inserter(lanes));
    if (name.empty()) continue;
    const uint64_t depth = take_prefix(name, ".") ? parse_integer(name).value_or(-1) : -1;
    if (depth >= tracks[track].lanes.size()) fail("there is no such lane");
    lanes.push_back(tracks[track].lanes[depth]);
  }
  if (query.has("lanes")) return;
  for (const trace::Track& track : tracks)
    std::ranges::copy(track.lanes, std::back_inserter(lanes));
}

Json point_json(const Store& store, uint64_t i) {
  return {{"track", store.place(i).track},
          {"depth", store.place(i).depth},
          {"start", store.start(i) - store.catalog().whole_start}};
}

std::vector<char> matching_labels(const Store& store, const std::string& pattern) {
  const SearchPattern wanted(pattern);
  std::vector<char> matches;
  for (const auto reading : {SearchPattern::literal, SearchPattern::expression}) {
    if (std::ranges::count(matches, 1) > 0) break;
    matches.clear();
    for (const trace::Label& label : store.catalog().labels)
      matches.push_back(static_cast<char>(wanted.is_in(label.name, reading)));
  }
  return matches;
}

// A process without a number is a tracer's own, and comes last.
std::string tracks(OpenTrace& run, const Query& /*query*/) {
  const trace::Catalog& catalog = run.store().catalog();
  Json processes = Json::array();
  Json list = Json::array();
  for (trace::Process process : catalog.processes) {
    const std::optional<int64_t> rank = std::exchange(process.rank, {});
    processes.push_back({{"name", process.title()},
                         {"rank", or_null(rank)},
                         {"group", process.group},
                         {"order", process.is_device            ? 1
                                   : parse_integer(process.pid) ? 0
                                                                : 2}});
  }
  for (const trace::Track& track : catalog.tracks) {
    list.push_back({{"name", track.title()},
                    {"process", track.process},
                    {"lanes", track.lanes.size()},
                    {"counter", track.is_counter}});
  }
  return dump({{"duration", catalog.end - catalog.start},
               {"from", catalog.start - catalog.whole_start},
               {"whole", catalog.whole_end - catalog.whole_start},
               {"events", run.store().size()},
               {"processes", processes},
               {"tracks", list},
               {"warnings", catalog.warnings}});
}

// Each lane is one flat array of the numbers of its spans.
std::string slices(OpenTrace& run, const Query& query) {
  const Store& store = run.store();
  const Viewport view(store, query);
  const int64_t pixel = (view.to - view.from) / std::clamp<int64_t>(query.number("width"), 1, 8000);
  const std::vector<char> matches = query.text("pattern").empty()
                                        ? std::vector<char>()
                                        : matching_labels(store, query.text("pattern"));
  std::vector<bool> is_used(store.catalog().labels.size());
  std::vector<uint64_t> on_devices;
  JsonWriter out;
  out.begin_object().key("keys").string(query.text("lanes")).key("lanes").begin_array();
  for (const trace::Lane& lane : view.lanes) {
    const trace::Track& track = store.track(lane.first);
    out.begin_array();
    for (const Span& span : spans_of(store, lane, view.from, view.to, pixel)) {
      write_span(store, span, track.is_counter, !matches.empty() && has_match(store, span, matches),
                 out);
      is_used[label_of(store, span)] = true;
      if (span.count == 1 && store.catalog().processes[track.process].is_device)
        on_devices.push_back(span.first);
    }
    out.end_array();
  }
  write_names(store, is_used, out.end_array().key("names"));
  return out.key("arrows").value(arrows_json(store, on_devices)).end_object().take();
}

}  // namespace sonde::serve
