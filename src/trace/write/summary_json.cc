#include "trace/write/summary_json.h"

#include "base/json.h"
#include "base/json_writer.h"
#include "trace/write/breakdowns.h"
#include "trace/write/detail_json.h"

namespace sonde::trace {
namespace {

// The tables can have hundreds of thousands of rows, so they are not built as Json values.
template <typename Row, typename WriteFields>
void write_objects(const std::vector<Row>& rows, const WriteFields& write_fields, JsonWriter& out) {
  out.begin_array();
  for (const Row& row : rows) {
    write_fields(row, out.begin_object());
    out.end_object();
  }
  out.end_array();
}

void write_times(const DurationStats& times, JsonWriter& out) {
  out.key("total_ns").number(times.total).key("avg_ns").number(times.mean);
  out.key("min_ns").number(times.min).key("p50_ns").number(times.p50);
  out.key("p90_ns").number(times.p90).key("p99_ns").number(times.p99);
  out.key("max_ns").number(times.max);
}

void write_total(const EventTotal& total, JsonWriter& out) {
  out.key("name").string(total.name).key("calls").number(total.calls);
  out.key("untimed").number(total.calls - total.times.count);
  write_times(total.times, out);
}

void write_api(const EventTotal& api, JsonWriter& out) {
  write_total(api, out);
  out.key("cpu_ns").number(api.cpu_time).key("avg_cpu_ns").number(api.mean_cpu_time);
}

void write_copy(const EventTotal& copy, JsonWriter& out) {
  write_total(copy, out);
  out.key("direction").value(or_null(direction_of(copy.name)));
  out.key("bytes").number(copy.bytes).key("gb_per_s").value(or_null(copy.gb_per_s));
}

void write_dma(const std::string& channel, const DmaTotal& dma, JsonWriter& out) {
  out.key(channel + "_bytes").value(counter_json(dma.bytes, "bytes"));
  out.key(channel + "_gb_per_s").value(or_null(dma.gb_per_s));
}

void write_engines(const EngineTotal& total, JsonWriter& out) {
  const auto work = [&](CounterValue value) { return counter_json(value, total.unit); };
  out.key("name").string(total.name).key("calls").number(total.calls);
  out.key("total_ns").number(total.time).key("unit").value(or_null(total.unit));
  out.key("mcu").value(work(total.mcu)).key("mte").value(work(total.mte));
  out.key("mme").value(work(total.mme)).key("vme_cu").value(work(total.vme_cu));
  out.key("vme_vec").value(work(total.vme_vec));
  write_dma("dma_in", total.dma_in, out);
  write_dma("dma_out", total.dma_out, out);
}

void write_device(const DeviceUsage& device, JsonWriter& out) {
  out.key("name").string(device.name).key("rank").number(device.rank);
  out.key("span_ns").number(device.span).key("busy_ns").number(device.busy);
  out.key("idle_ns").number(device.idle()).key("compute_ns").number(device.compute);
  out.key("communication_ns").number(device.communication);
  out.key("overlap_ns").number(device.overlap).key("copy_ns").number(device.copying);
  out.key("waiting_ns").number(device.waiting).key("idle_by_cause").begin_object();
  for (size_t i = 0; i < device.idle_by_cause.size(); ++i)
    out.key(kIdleCauseNames[i]).number(device.idle_by_cause[i]);
  out.end_object();
}

void write_gap(const IdleGap& gap, JsonWriter& out) {
  out.key("device").string(gap.device).key("at_ns").number(gap.at);
  out.key("duration_ns").number(gap.duration).key("host").value(or_null(gap.host));
  out.key("host_ns").number(gap.host_time).key("next").string(gap.next);
}

void write_latency(const std::optional<LaunchLatency>& latency, JsonWriter& out) {
  if (!latency) return (void)out.null();
  out.begin_object()
      .key("launches")
      .number(latency->times.count)
      .key("early")
      .number(latency->early);
  write_times(latency->times, out);
  out.end_object();
}

void write_change(const EventChange& change, JsonWriter& out) {
  out.key("kind").string(kKindNames[static_cast<int>(change.kind)]).key("name").string(change.name);
  out.key("calls_before").number(change.calls_before).key("calls_after").number(change.calls_after);
  out.key("before_ns").number(change.time_before).key("after_ns").number(change.time_after);
  out.key("change_ns").number(change.time_change());
}

Json example_json(const Example& example) {
  if (!example.name.empty()) return {{"name", example.name}};
  if (example.duration <= 0) return {};
  return {
      {"at_ns", example.at}, {"duration_ns", example.duration}, {"event", or_null(example.event)}};
}

void write_summary(const Summary& summary, JsonWriter& out) {
  out.key("events").number(summary.events).key("start_ns").number(summary.start);
  out.key("duration_ns").number(summary.duration);
  write_objects(summary.kernels, write_total, out.key("kernels"));
  write_objects(summary.apis, write_api, out.key("apis"));
  write_objects(summary.copies, write_copy, out.key("copies"));
  write_objects(summary.ranges, write_total, out.key("ranges"));
  write_objects(summary.engines, write_engines, out.key("engines"));
  write_objects(summary.devices, write_device, out.key("devices"));
  write_objects(summary.gaps, write_gap, out.key("gaps"));
  write_latency(summary.launch_latency, out.key("launch_latency"));
  const std::optional<Straggler>& late = summary.straggler;
  out.key("straggler").value(late ? Json{{"rank", late->rank}, {"why", late->why}} : Json());
  write_breakdowns(summary, out);
  out.key("findings").begin_array();
  for (const Observation& finding : summary.findings) out.string(finding.text);
  out.end_array().key("examples").begin_array();
  for (const Observation& finding : summary.findings) out.value(example_json(finding.example));
  out.end_array().key("warnings").value(summary.warnings);
}

}  // namespace

std::string summary_json(const Summary& summary) {
  JsonWriter out;
  write_summary(summary, out.begin_object());
  return out.end_object().take() + '\n';
}

std::string summary_json(const SummaryDiff& diff) {
  JsonWriter out;
  write_summary(diff.after, out.begin_object());
  out.key("before").begin_object().key("duration_ns").number(diff.before.duration);
  write_objects(diff.before.devices, write_device, out.key("devices"));
  write_objects(diff.changes, write_change, out.end_object().key("diff"));
  return out.end_object().take() + '\n';
}

}  // namespace sonde::trace
