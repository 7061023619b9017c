// The file is the summary's fields in order. It needs no version, since a cache file's name
// depends on the program that wrote it.
#include "trace/analyze/summary_cache.h"

#include "trace/fields.h"

namespace sonde::trace {

void visit_fields(auto& visit, DurationStats& s) {
  visit(s.count, s.total, s.mean, s.min, s.p50, s.p90, s.p99, s.max);
}
void visit_fields(auto& visit, EventTotal& t) {
  visit(t.name, t.calls, t.times, t.cpu_time, t.mean_cpu_time, t.bytes, t.gb_per_s);
}
void visit_fields(auto& visit, DmaTotal& t) { visit(t.bytes, t.gb_per_s); }
void visit_fields(auto& visit, EngineTotal& t) {
  visit(t.name, t.calls, t.time, t.unit, t.mcu, t.mte, t.mme, t.vme_cu, t.vme_vec, t.dma_in,
        t.dma_out);
}
void visit_fields(auto& visit, DeviceUsage& d) {
  visit(d.name, d.rank, d.span, d.busy, d.compute, d.communication, d.overlap, d.copying, d.waiting,
        d.idle_by_cause);
}
void visit_fields(auto& visit, IdleGap& g) {
  visit(g.device, g.at, g.duration, g.host, g.host_time, g.next);
}
void visit_fields(auto& visit, LaunchLatency& l) { visit(l.times, l.early); }
void visit_fields(auto& visit, Straggler& s) { visit(s.rank, s.why); }
void visit_fields(auto& visit, CollectiveTotal& c) {
  visit(c.type, c.bytes, c.calls, c.ranks, c.total, c.waiting, c.gb_per_s);
}
void visit_fields(auto& visit, Member& m) {
  visit(m.name, m.rank, m.waiting, m.waiting_for_absent, m.late, m.delay, m.activity,
        m.clock_offset);
}
void visit_fields(auto& visit, StepUsage& s) {
  visit(s.number, s.duration, s.compute, s.communication, s.idle, s.straggler, s.stands_out, s.at);
}
void visit_fields(auto& visit, LaunchedTotal& t) {
  visit(t.name, t.shapes, t.calls, t.time, t.flop_per_s);
}
void visit_fields(auto& visit, CriticalPath::Part& p) { visit(p.name, p.time); }
void visit_fields(auto& visit, CriticalPath& p) {
  visit(p.compute, p.communication, p.copying, p.host, p.between, p.work, p.ranks);
}
void visit_fields(auto& visit, Example& e) { visit(e.at, e.duration, e.event, e.name); }
void visit_fields(auto& visit, Observation& o) { visit(o.text, o.example); }
void visit_fields(auto& visit, Opportunity& o) {
  visit(o.kind, o.saving, o.text, o.advice, o.rank, o.example);
}
void visit_fields(auto& visit, Summary& s) {
  visit(s.events, s.start, s.duration, s.span, s.kernels, s.apis, s.copies, s.ranges, s.engines,
        s.devices, s.gaps, s.launch_latency, s.straggler, s.collectives, s.members, s.steps,
        s.operators, s.launching_ranges, s.critical_path, s.reported, s.opportunities, s.findings,
        s.warnings);
}

namespace {

// Absent if the file is missing or damaged.
std::optional<Summary> decode_summary(std::string_view content) {
  FieldDecoder decoder{Cursor(as_bytes(content))};
  Summary summary;
  decoder(summary);
  if (!decoder.in.ok() || !decoder.in.at_end()) return std::nullopt;
  return summary;
}

}  // namespace

Summary cached_summary(Timeline& timeline, const std::function<Summary()>& make) {
  constexpr std::string_view kSuffix = "summary";
  if (std::optional<Summary> known = decode_summary(timeline.read_cached(kSuffix)))
    return std::move(*known);
  Summary summary = make();
  FieldEncoder encoder;
  encoder(summary);
  timeline.write_cached(kSuffix, encoder.out);
  return summary;
}

}  // namespace sonde::trace
