#include "trace/analyze/summary.h"

#include <map>

#include "base/json.h"
#include "base/parallel.h"
#include "base/text.h"
#include "trace/analyze/detail.h"
#include "trace/analyze/distribution.h"
#include "trace/analyze/utilization.h"

namespace sonde::trace {
namespace {

constexpr std::pair<Kind, const char*> kTables[] = {{Kind::kernel, "kernels"},
                                                    {Kind::api, "apis"},
                                                    {Kind::copy, "copies"},
                                                    {Kind::range, "ranges"}};

struct Tally {
  int64_t calls = 0;
  Distribution times;
  // Of the events that have a value.
  int64_t valued = 0;
  int64_t value = 0;
  int64_t valued_ns = 0;
};

double share(int64_t part, int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

Json times_json(Distribution& times) {
  const auto known = [&](int64_t ns) { return times.count > 0 ? Json(ns) : Json(); };
  return {{"total_ns", times.total},
          {"avg_ns", known(times.total / std::max<int64_t>(times.count, 1))},
          {"min_ns", known(times.min)},
          {"p50_ns", known(times.percentile(50))},
          {"p90_ns", known(times.percentile(90))},
          {"p99_ns", known(times.percentile(99))},
          {"max_ns", known(times.max)}};
}

Json row_json(Kind kind, std::string_view name, Tally& tally) {
  Json row = {{"name", name}, {"calls", tally.calls}, {"untimed", tally.calls - tally.times.count}};
  row.update(times_json(tally.times));
  const auto known = [&](int64_t value) { return tally.valued > 0 ? Json(value) : Json(); };
  if (kind == Kind::api)
    row.update({{"cpu_ns", known(tally.value)},
                {"avg_cpu_ns", known(tally.value / std::max<int64_t>(tally.valued, 1))}});
  if (kind == Kind::copy) {
    row.update(
        {{"direction", or_null(direction_of(name))},
         {"bytes", known(tally.value)},
         {"gb_per_s", tally.valued_ns > 0 ? Json(share(tally.value, tally.valued_ns)) : Json()}});
  }
  return row;
}

void add_tables(const Store& store, const Selection& selection, Json& summary) {
  std::map<std::pair<Kind, std::string_view>, Tally> tallies;
  std::vector<Tally*> by_label;
  for (const Label& label : store.catalog().labels) {
    const bool has_table =
        std::ranges::count(kTables, label.kind, &std::pair<Kind, const char*>::first) > 0;
    by_label.push_back(has_table ? &tallies[{label.kind, label.name}] : nullptr);
  }
  for (uint64_t i = 0, steps = 0; i < store.size(); ++i, store.limit_memory(steps)) {
    Tally* tally = by_label[store.label_number(i)];
    if (tally == nullptr || !selection.has(store, i)) continue;
    ++tally->calls;
    if (store.state(i) != State::done) continue;
    tally->times.add(store.duration(i));
    if (store.value(i) < 0) continue;
    ++tally->valued;
    accumulate(tally->value, store.value(i));
    accumulate(tally->valued_ns, store.duration(i));
  }
  for (const auto& [kind, key] : kTables) {
    std::multimap<int64_t, Json, std::greater<>> rows;
    for (auto& [label, tally] : tallies) {
      if (label.first == kind && tally.calls > 0)
        rows.emplace(tally.times.total, row_json(kind, label.second, tally));
    }
    Json& table = summary[key] = Json::array();
    for (auto& [total, row] : rows) table.push_back(std::move(row));
  }
}

Json launch_latency(const Store& store, const Selection& selection) {
  Distribution waits;
  int64_t early = 0;
  uint64_t steps = 0;
  for (std::span<const Link> rest = store.links(); !rest.empty(); store.limit_memory(steps)) {
    const std::span<const Link> group(rest.begin(), std::ranges::find_if(rest, [&](const Link& l) {
                                        return l.link != rest[0].link;
                                      }));
    rest = rest.subspan(group.size());
    const std::optional<uint64_t> call = group.size() > 1 ? store.launcher(group) : std::nullopt;
    if (!call || !selection.has(store, *call)) continue;
    for (const auto& [link, i] : group) {
      if (i >= store.size() || store.label(i).kind != Kind::kernel || store.state(i) != State::done)
        continue;
      waits.add(store.start(i) - store.start(*call));
      if (store.start(i) < store.start(*call)) ++early;
    }
  }
  if (waits.count == 0) return {};
  Json latency = {{"launches", waits.count}, {"early", early}};
  latency.update(times_json(waits));
  return latency;
}

void add_devices(const Store& store, const std::vector<Utilization>& devices, Json& summary) {
  const Catalog& catalog = store.catalog();
  std::vector<Gap> gaps;
  summary["devices"] = Json::array();
  summary["gaps"] = Json::array();
  for (const Utilization& used : devices) {
    const Process& process = catalog.processes[used.process];
    summary["devices"].push_back({{"name", process.title()},
                                  {"rank", or_null(process.rank)},
                                  {"span_ns", used.span},
                                  {"busy_ns", used.busy},
                                  {"idle_ns", used.span - used.busy},
                                  {"compute_ns", used.compute},
                                  {"communication_ns", used.communication},
                                  {"overlap_ns", used.overlap},
                                  {"copy_ns", used.copying}});
    std::ranges::copy(used.longest_gaps, std::back_inserter(gaps));
  }
  std::ranges::stable_sort(gaps, std::greater(), &Gap::duration);
  for (const Gap& gap : std::span(gaps).first(std::min(gaps.size(), kMostGaps))) {
    const HostActivity host = host_during(store, gap);
    summary["gaps"].push_back({{"device", catalog.processes[gap.process].title()},
                               {"at_ns", gap.start - catalog.start},
                               {"duration_ns", gap.duration},
                               {"host", or_null(host.name)},
                               {"host_ns", host.duration},
                               {"next", store.label(gap.next).name}});
  }
}

// Ranks wait inside collectives for the last to arrive, so that one communicates least.
Json straggler(const Catalog& catalog, const std::vector<Utilization>& devices) {
  const bool by_waiting =
      std::ranges::all_of(devices, [](const Utilization& used) { return used.communication > 0; });
  std::map<int64_t, int64_t> times;
  int64_t span = 0;
  for (const Utilization& used : devices) {
    if (const auto rank = catalog.processes[used.process].rank)
      accumulate(times[*rank], by_waiting ? used.communication : used.compute);
    span = std::max(span, used.span);
  }
  if (times.size() < 2) return {};
  std::vector<std::pair<int64_t, int64_t>> order;
  for (const auto& [rank, time] : times) order.emplace_back(by_waiting ? time : -time, rank);
  std::ranges::sort(order);
  const int64_t own = std::abs(order[0].first);
  const int64_t usual = std::abs(order[order.size() / 2].first);
  if (std::abs(own - usual) < span / 20) return {};
  return {
      {"rank", order[0].second},
      {"why",
       fmt::format(
           fmt::runtime(
               by_waiting
                   ? "it spends {} in collectives and the median rank {}, so the others wait for it"
                   : "it computes for {}, and the median rank for {}"),
           duration_text(own), duration_text(usual))}};
}

std::vector<std::string> findings(const std::vector<Utilization>& devices, const Json& summary) {
  Utilization all;
  for (const Utilization& used : devices) {
    for (const auto field : {&Utilization::span, &Utilization::busy, &Utilization::communication,
                             &Utilization::overlap, &Utilization::copying})
      accumulate(all.*field, used.*field);
  }
  std::vector<std::string> found;
  const auto note = [&](int64_t part, double least, const char* what) {
    if (share(part, all.span) >= least)
      found.push_back(
          fmt::format("For {:.0f}% of the time, {}.", 100 * share(part, all.span), what));
  };
  note(all.span - all.busy, 0.2, "the devices have no work");
  if (!found.empty() && !summary["gaps"].empty() && !summary["gaps"][0]["host"].is_null()) {
    const Json& gap = summary["gaps"][0];
    found.push_back(fmt::format("The longest gap lasts {}, of which the host spends {} in {}.",
                                duration_text(gap["duration_ns"]), duration_text(gap["host_ns"]),
                                gap["host"].get<std::string>()));
  }
  note(all.communication - all.overlap, 0.1, "communication runs with no computing beside it");
  note(all.copying, 0.1, "data is being copied");
  if (const Json& late = summary["straggler"]; !late.is_null())
    found.push_back(fmt::format("Rank {} straggles: {}.", late["rank"].get<int64_t>(),
                                late["why"].get<std::string>()));
  if (!summary["kernels"].empty() && all.busy > 0) {
    const Json& top = summary["kernels"][0];
    found.push_back(fmt::format("The costliest kernel takes {} in {}: {}.",
                                duration_text(top["total_ns"]), counted(top["calls"], "call"),
                                shortened(top["name"].get<std::string>(), 100)));
  }
  return found;
}

}  // namespace

std::string summarize(const Store& store, const Selection& selection) {
  const Catalog& catalog = store.catalog();
  Json summary = {{"events", store.size()},
                  {"start_ns", catalog.start},
                  {"duration_ns", catalog.end - catalog.start}};
  std::vector<Utilization> devices;
  Json latency;
  std::string engines;
  parallel_for(4, [&](size_t task) {
    if (task == 0) latency = launch_latency(store, selection);
    if (task == 1) add_tables(store, selection, summary);
    if (task == 2) devices = measure_devices(store, selection);
    if (task == 3) engines = engine_totals(store, selection);
  });
  summary["engines"] = Json::parse(engines);
  add_devices(store, devices, summary);
  summary["launch_latency"] = latency;
  summary["straggler"] = straggler(catalog, devices);
  summary["findings"] = findings(devices, summary);
  summary["warnings"] = catalog.warnings;
  return dump(summary) + '\n';
}

std::string with_diff(const std::string& before, const std::string& after) {
  const Json earlier = Json::parse(before);
  Json later = Json::parse(after);
  std::multimap<int64_t, Json, std::greater<>> changes;
  for (const auto& [kind, key] : kTables) {
    std::map<std::string, std::array<int64_t, 4>> rows;
    for (const int side : {0, 1}) {
      for (const Json& row : (side == 0 ? earlier : later).at(key)) {
        rows[row["name"]][side] = row["calls"];
        rows[row["name"]][2 + side] = row["total_ns"];
      }
    }
    for (const auto& [name, n] : rows) {
      if (n[0] == n[1] && n[2] == n[3]) continue;
      changes.emplace(std::abs(n[3] - n[2]), Json{{"kind", kKindNames[static_cast<int>(kind)]},
                                                  {"name", name},
                                                  {"calls_before", n[0]},
                                                  {"calls_after", n[1]},
                                                  {"before_ns", n[2]},
                                                  {"after_ns", n[3]},
                                                  {"change_ns", n[3] - n[2]}});
    }
  }
  later["before"] = {{"duration_ns", earlier["duration_ns"]}, {"devices", earlier["devices"]}};
  Json& diff = later["diff"] = Json::array();
  for (auto& [size, row] : changes) diff.push_back(std::move(row));
  for (const Json& warning : earlier["warnings"]) later["warnings"].push_back(warning);
  return dump(later) + '\n';
}

std::vector<std::string> warnings_of(const std::string& summary) {
  return Json::parse(summary).at("warnings");
}

}  // namespace sonde::trace
