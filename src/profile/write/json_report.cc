#include "profile/write/json_report.h"

#include <cmath>

#include "base/embed.h"
#include "base/json.h"
#include "base/text.h"
#include "profile/analyze/attribution.h"
#include "profile/analyze/comparison.h"
#include "profile/analyze/memory.h"
#include "profile/write/text_report.h"

SONDE_EMBED(flame_script, SONDE_FLAME_SCRIPT);

namespace sonde::profile {
namespace {

int64_t nanoseconds(double seconds) { return std::llround(std::clamp(seconds * 1e9, -9e18, 9e18)); }

int64_t whole_bytes(double bytes) { return std::llround(std::clamp(bytes, 0.0, 9e18)); }

Json spread_json(const Profile& profile, const Spread& spread) {
  const std::string unit = profile.memory ? "_bytes" : "_ns";
  const auto whole = profile.memory ? whole_bytes : nanoseconds;
  return {{"avg" + unit, whole(spread.average)},
          {"max" + unit, whole(spread.highest)},
          {"min" + unit, whole(spread.lowest)},
          {"max_rank", or_null(profile.members[spread.highest_member].rank)},
          {"min_rank", or_null(profile.members[spread.lowest_member].rank)}};
}

std::string spread_key(const Profile& profile, const std::string& what) {
  return what + (profile.memory ? "_memory" : "_time");
}

Json cost_json(const Profile& profile, const std::string& name, const Cost& cost) {
  return {{"name", name},
          {"self", cost.self.samples},
          {"total", cost.total.samples},
          {spread_key(profile, "self"), spread_json(profile, cost.self)},
          {spread_key(profile, "total"), spread_json(profile, cost.total)}};
}

Json functions_json(const Profile& profile, const Summary& summary) {
  Json functions = Json::array();
  for (const uint32_t i : summary.ranking) {
    const Function& function = profile.functions[i];
    Json& item = functions.emplace_back(cost_json(profile, function.name, summary.functions[i]));
    item["module"] = or_null(function.module);
    item["file"] = or_null(function.file);
  }
  return functions;
}

Json tree_json(const Profile& profile, const Summary& summary) {
  Json calls = Json::array();
  for (const Call& call : std::span(summary.calls).subspan(1)) {
    Json& item =
        calls.emplace_back(cost_json(profile, profile.functions[call.function].name, call));
    item["parent"] = call.parent == 0 ? Json() : Json(call.parent - 1);
  }
  return calls;
}

Json lines_json(const Profile& profile, const Summary& summary) {
  Json lines = Json::array();
  for (const auto& [line, self] : summary.lines) {
    lines.push_back({{"file", line->file},
                     {"line", line->number},
                     {"function", profile.functions[line->function].name},
                     {"self", self.samples},
                     {spread_key(profile, "self"), spread_json(profile, self)}});
  }
  return lines;
}

Json imbalance_json(const Profile& profile, const Summary& summary) {
  Json found = Json::array();
  for (const uint32_t i : find_imbalance(profile, summary)) {
    found.push_back({{"name", profile.functions[i].name},
                     {"self_time", spread_json(profile, summary.work[i])}});
  }
  return found;
}

Json activities_json(const Seconds& seconds) {
  constexpr std::array<const char*, kActivities> kKeys = {
      "compute", "communication", "io",     "waiting",  "gc",       "gil",
      "device",  "spinning",      "worker", "start_up", "off_core", "idle"};
  Json times = Json::object();
  for (size_t i = 0; i < seconds.size(); ++i) {
    if (seconds[i] > 0) times[std::string(kKeys[i]) + "_ns"] = nanoseconds(seconds[i]);
  }
  return times;
}

Json place_json(const Place& place) {
  return {{"function", or_null(place.function)},
          {"file", or_null(place.file)},
          {"line", unless_zero(place.line)}};
}

Json places_json(const Profile& profile) {
  Json places = Json::array();
  for (const auto& [place, seconds] : dearest_places(profile)) {
    places.push_back({{"function", place.function},
                      {"file", or_null(place.file)},
                      {"line", unless_zero(place.line)},
                      {"avg_ns", nanoseconds(sum_of(seconds))},
                      {"activities", activities_json(seconds)}});
  }
  return places;
}

Json changes_json(const Profile& before, const Profile& after) {
  Json changes = Json::array();
  for (const Change& change : compare(before, after)) {
    changes.push_back({{"name", change.name},
                       {"self_before_ns", nanoseconds(change.self_before)},
                       {"self_after_ns", nanoseconds(change.self_after)},
                       {"total_before_ns", nanoseconds(change.total_before)},
                       {"total_after_ns", nanoseconds(change.total_after)},
                       {"noise", change.is_noise}});
  }
  return changes;
}

Json rank_count(const Profile& profile) {
  return !profile.members.empty() && profile.members[0].rank ? Json(profile.members.size())
                                                             : Json();
}

Json holdings_json(const Profile& profile) {
  Json places = Json::array();
  for (const Holding& holding : holdings(profile)) {
    Json& item = places.emplace_back(place_json(holding.place));
    item["bytes"] = holding.bytes.samples;
    item["memory"] = spread_json(profile, holding.bytes);
  }
  return places;
}

Json ranks_json(const Profile& profile) {
  Json ranks = Json::array();
  for (const RankHolding& own : holdings_by_rank(profile)) {
    Json largest = place_json(own.largest);
    largest["bytes"] = whole_bytes(own.largest_bytes);
    ranks.push_back({{"rank", or_null(profile.members[own.member].rank)},
                     {"bytes", whole_bytes(own.bytes)},
                     {"largest", largest}});
  }
  return ranks;
}

Json memory_json(const Profile& profile, const Summary& summary,
                 const std::vector<std::string>& warnings) {
  const Memory& memory = *profile.memory;
  return {{"program", or_null(profile.program)},
          {"mode", "memory"},
          {"moment", memory.moment == Moment::peak ? "peak" : "end"},
          {"bytes", profile.totals.samples},
          {"error_bytes", whole_bytes(std::sqrt(memory.variance))},
          {"resident_bytes", memory.resident},
          {"lost", profile.totals.lost},
          {"processes", memory.processes},
          {"ranks", rank_count(profile)},
          {"user_lines", holdings_json(profile)},
          {"by_rank", ranks_json(profile)},
          {"functions", functions_json(profile, summary)},
          {"tree", tree_json(profile, summary)},
          {"lines", lines_json(profile, summary)},
          {"warnings", warnings}};
}

std::string flame_title(const Profile& profile) {
  const size_t members = profile.members.size();
  return fmt::format("{}: {}{}", base_name(profile.program),
                     profile.memory ? "memory held"
                     : profile.wall ? "wall-clock time"
                                    : "CPU time",
                     members > 1 ? fmt::format(", the average of {} ranks", members) : "");
}

}  // namespace

std::string json_report(const Profile& profile, const Summary& summary, const Profile* before,
                        const std::vector<std::string>& warnings) {
  if (profile.memory) return dump(memory_json(profile, summary, warnings)) + '\n';
  Json report = {
      {"program", or_null(profile.program)},
      {"samples", profile.totals.samples},
      {"lost", profile.totals.lost},
      {"complete", profile.totals.complete},
      {"mode", profile.wall ? "wall" : "cpu"},
      {"clock", clock_names(profile)},
      {"period_ns", profile.period_ns},
      {"achieved_rate", profile.totals.taken == 0 ? Json() : Json(profile.achieved_rate())},
      {"ranks", rank_count(profile)},
      {"functions", functions_json(profile, summary)},
      {"tree", tree_json(profile, summary)},
      {"lines", lines_json(profile, summary)},
      {"imbalance", imbalance_json(profile, summary)},
      {"wall_time", activities_json(wall_time(profile))},
      {"user_lines", places_json(profile)},
      {"idle_ns", nanoseconds(profile.totals.idle_seconds)}};
  if (before != nullptr) report["diff"] = changes_json(*before, profile);
  report["warnings"] = warnings;
  return dump(report) + '\n';
}

std::string flame_data(const Profile& profile, const Summary& summary) {
  Json functions = Json::array();
  for (const Function& function : profile.functions)
    functions.push_back(Json::array({function.name, base_name(function.module), "", 0}));
  // Each function's first line that has a sample.
  for (const Site& site : profile.sites) {
    for (const Line& line : site.lines) {
      Json& row = functions[line.function];
      if (line.number == 0 || (row[3] != 0 && row[3] <= line.number)) continue;
      row[2] = line.file;
      row[3] = line.number;
    }
  }
  Json calls = Json::array();
  for (const Call& call : std::span(summary.calls).subspan(1))
    calls.push_back({call.parent, call.function, call.total.average});
  return dump({{"program", base_name(profile.program)},
               {"measure", profile.memory ? "memory"
                           : profile.wall ? "wall"
                                          : "cpu"},
               {"members", profile.members.size()},
               {"title", flame_title(profile)},
               {"functions", functions},
               {"calls", calls}});
}

std::string flame_page(const Profile& profile, const Summary& summary) {
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>Flame graph</title>\n"
      "<body><script id=\"data\" type=\"application/json\">{}</script>\n<script>{}</script>\n",
      script_safe(flame_data(profile, summary)), flame_script());
}

}  // namespace sonde::profile
