#include "base/json.h"
#include "trace/write/breakdowns.h"

namespace sonde::trace {
namespace {

template <typename Row>
Json json_list(const std::vector<Row>& rows, Json (*convert)(const Row&)) {
  Json list = Json::array();
  for (const Row& row : rows) list.push_back(convert(row));
  return list;
}

Json row_json(const Opportunity& o) {
  return {{"kind", o.kind},
          {"saving_ns", o.saving},
          {"text", o.text},
          {"advice", o.advice},
          {"rank", or_null(o.rank)}};
}

Json row_json(const CollectiveTotal& c) {
  return {{"type", c.type},
          {"bytes", or_null(c.bytes)},
          {"calls", c.calls},
          {"ranks", c.ranks},
          {"total_ns", c.total},
          {"waiting_ns", or_null(c.waiting)},
          {"transfer_ns", c.waiting ? Json(c.total - *c.waiting) : Json()},
          {"gb_per_s", or_null(c.gb_per_s)}};
}

Json row_json(const Member& m) {
  return {{"name", m.name},
          {"rank", or_null(m.rank)},
          {"waiting_ns", m.waiting},
          {"waiting_for_absent_ns", m.waiting_for_absent},
          {"late", m.late},
          {"delay_ns", m.delay},
          {"activity", or_null(m.activity)},
          {"clock_offset_ns", m.clock_offset}};
}

Json row_json(const StepUsage& s) {
  return {{"step", s.number},           {"duration_ns", s.duration},
          {"compute_ns", s.compute},    {"communication_ns", s.communication},
          {"idle_ns", s.idle},          {"straggler", or_null(s.straggler)},
          {"stands_out", s.stands_out}, {"at_ns", s.at}};
}

Json row_json(const LaunchedTotal& t) {
  return {{"name", t.name},
          {"shapes", or_null(t.shapes)},
          {"calls", t.calls},
          {"device_ns", t.time},
          {"flop_per_s", or_null(t.flop_per_s)}};
}

Json row_json(const CriticalPath::Part& p) { return {{"name", p.name}, {"total_ns", p.time}}; }

Json row_json(const CollectiveTimes& t) {
  return {{"rank", or_null(t.rank)}, {"elapsed_ns", t.elapsed}, {"transit_ns", t.transit},
          {"waiting_ns", t.waiting}, {"idle_ns", idle_of(t)},   {"bytes", t.bytes}};
}

Json row_json(const LinkUse& l) {
  return {{"from", l.from},   {"to", l.to},         {"transport", l.transport},
          {"bytes", l.bytes}, {"total_ns", l.time}, {"gb_per_s", l.gb_per_s()}};
}

Json row_json(const MemoryHolder& h) {
  return {
      {"bytes", h.bytes}, {"blocks", h.blocks}, {"place", or_null(h.place)}, {"stack", h.stack}};
}

Json row_json(const MemoryUse& m) {
  return {{"rank", or_null(m.rank)},        {"device", m.device},
          {"segments", m.segments},         {"reserved_bytes", m.reserved},
          {"allocated_bytes", m.allocated}, {"largest_free_bytes", m.largest_free},
          {"peak_bytes", m.peak},           {"history", m.history},
          {"failures", m.failures},         {"holders", json_list(m.holders, row_json)}};
}

Json path_json(const CriticalPath& p) {
  return {{"compute_ns", p.compute},
          {"communication_ns", p.communication},
          {"copy_ns", p.copying},
          {"host_ns", p.host},
          {"between_ns", p.between},
          {"work", json_list(p.work, row_json)},
          {"devices", json_list(p.ranks, row_json)}};
}

}  // namespace

void write_breakdowns(const Summary& summary, JsonWriter& out) {
  out.key("opportunities").value(json_list(summary.opportunities, row_json));
  out.key("collectives").value(json_list(summary.collectives, row_json));
  out.key("members").value(json_list(summary.members, row_json));
  out.key("steps").value(json_list(summary.steps, row_json));
  out.key("operators").value(json_list(summary.operators, row_json));
  out.key("launching_ranges").value(json_list(summary.launching_ranges, row_json));
  out.key("critical_path")
      .value(summary.critical_path ? path_json(*summary.critical_path) : Json());
  out.key("reported_collectives").value(json_list(summary.reported.collectives, row_json));
  out.key("links").value(json_list(summary.reported.links, row_json));
  out.key("memory").value(json_list(summary.reported.memory, row_json));
}

}  // namespace sonde::trace
