// The totals of an area, and the export of its kernels.
#include <set>

#include "base/json.h"
#include "serve/timeline/viewport.h"

namespace sonde::serve {
namespace {

struct NameTotal {
  int64_t time = 0;  // Within the area.
  int64_t count = 0;
  uint64_t longest = 0;
  int64_t unfinished = 0;
};

// The longest first.
std::vector<NameTotal> totals_in(const trace::Store& store, const Viewport& view) {
  std::vector<NameTotal> totals(store.catalog().labels.size());
  uint64_t steps = 0;
  for (const trace::Lane& lane : view.lanes) {
    for (uint64_t i = store.first_from(lane, view.from); i < lane.last && store.start(i) <= view.to;
         ++i, store.limit_memory(steps)) {
      NameTotal& total = totals[store.label_number(i)];
      if (total.count++ == 0 || store.duration(i) > store.duration(total.longest))
        total.longest = i;
      total.unfinished += store.state(i) == trace::State::unfinished ? 1 : 0;
      trace::accumulate(total.time,
                        std::max<int64_t>(0, std::min(view.to, store.start(i) + store.duration(i)) -
                                                 std::max(view.from, store.start(i))));
    }
  }
  std::erase_if(totals, [](const NameTotal& total) { return total.count == 0; });
  std::ranges::stable_sort(totals, std::greater(), &NameTotal::time);
  return totals;
}

}  // namespace

// The counts are of all names, though the rows are only the first.
std::string area(OpenTrace& run, const Query& query) {
  constexpr size_t kMostRows = 1000;
  const trace::Store& store = run.store();
  const std::vector<NameTotal> totals = totals_in(store, Viewport(store, query));
  int64_t events = 0;
  int64_t kernels = 0;
  Json rows = Json::array();
  for (const NameTotal& total : totals) {
    const bool is_kernel = store.label(total.longest).kind == trace::Kind::kernel;
    events += total.count;
    kernels += is_kernel ? total.count : 0;
    if (rows.size() == kMostRows) continue;
    rows.push_back({{"name", store.label(total.longest).name},
                    {"label", store.label_number(total.longest)},
                    {"kernel", is_kernel},
                    {"count", total.count},
                    {"unfinished", total.unfinished},
                    {"time", total.time},
                    {"longest", total.longest}});
  }
  return dump({{"events", events}, {"kernels", kernels}, {"names", totals.size()}, {"rows", rows}});
}

// Those with the `labels`, or with any `except` these.
void export_kernels(OpenTrace& run, const Query& query, const trace::Write& write) {
  const trace::Store& store = run.store();
  const Viewport view(store, query);
  std::set<uint64_t> lanes;
  std::set<int64_t> labels;
  for (const trace::Lane& lane : view.lanes) lanes.insert(lane.first);
  const bool are_excepted = query.has("except");
  const std::string list = query.text(are_excepted ? "except" : "labels");
  for (const std::string_view label : split(list, ','))
    labels.insert(parse_integer(label).value_or(-1));
  dump_kernels(
      store,
      [&](uint64_t i) {
        return labels.contains(store.label_number(i)) != are_excepted &&
               store.start(i) <= view.to && store.start(i) + store.duration(i) >= view.from &&
               lanes.contains(store.place(i).lane.first);
      },
      write);
}

}  // namespace sonde::serve
