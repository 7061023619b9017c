#include "trace/write/summary_text.h"

#include "base/table.h"
#include "base/text.h"
#include "trace/write/breakdowns.h"

namespace sonde::trace {
namespace {

Cell unknown_cell() { return Cell::figure("N/A"); }
Cell time_cell(std::optional<int64_t> ns) {
  return ns ? Cell::figure(duration_text(*ns)) : unknown_cell();
}
Cell decimal_cell(std::optional<double> value) {
  return value ? Cell::figure(fmt::format("{:.3f}", *value)) : unknown_cell();
}
Cell counter_cell(CounterValue value) {
  const std::optional<int64_t> whole = whole_number(value);
  return whole ? Cell(*whole) : decimal_cell(value);
}

// Each method gives one table after a blank line, or nothing if it has no rows.
class SummaryTables {
 public:
  SummaryTables(const Style& style, size_t most_rows) : style_(style), most_rows_(most_rows) {}

  std::string apis(const std::vector<EventTotal>& rows) const {
    Table table{"", "Runtime API", {"total", "avg", "p99", "cpu", "avg cpu", "calls", "name"}};
    for (const EventTotal& row : rows) {
      table.rows.push_back({time_cell(row.times.total), time_cell(row.times.mean),
                            time_cell(row.times.p99), time_cell(row.cpu_time),
                            time_cell(row.mean_cpu_time), row.calls, name_cell(row.name)});
    }
    return text(table);
  }

  std::string durations(const char* title, const std::vector<EventTotal>& rows) const {
    Table table{"", title, {"total", "avg", "p50", "p99", "max", "calls", "name"}};
    for (const EventTotal& row : rows) {
      const DurationStats& times = row.times;
      table.rows.push_back({time_cell(times.total), time_cell(times.mean), time_cell(times.p50),
                            time_cell(times.p99), time_cell(times.max), row.calls,
                            name_cell(row.name)});
    }
    return text(table);
  }

  std::string engines(const std::vector<EngineTotal>& rows) const {
    Table table{"",
                "Kernels' engines",
                {"total", "mcu", "mte", "mme", "vme cu", "vme vec", "unit", "name"}};
    for (const EngineTotal& row : rows) {
      table.rows.push_back({time_cell(row.time), counter_cell(row.mcu), counter_cell(row.mte),
                            counter_cell(row.mme), counter_cell(row.vme_cu),
                            counter_cell(row.vme_vec), row.unit, name_cell(row.name)});
    }
    return text(table);
  }

  std::string dma(const std::vector<EngineTotal>& rows) const {
    Table table{"",
                "Kernels' DMA, from and to the device's memory",
                {"dma in bytes", "GB/s", "dma out bytes", "GB/s", "name"}};
    for (const EngineTotal& row : rows) {
      if (!row.dma_in.bytes && !row.dma_out.bytes) continue;
      table.rows.push_back({counter_cell(row.dma_in.bytes), decimal_cell(row.dma_in.gb_per_s),
                            counter_cell(row.dma_out.bytes), decimal_cell(row.dma_out.gb_per_s),
                            name_cell(row.name)});
    }
    return text(table);
  }

  std::string copies(const std::vector<EventTotal>& rows) const {
    Table table{"", "Copies", {"total", "calls", "bytes", "GB/s", "direction", "name"}};
    for (const EventTotal& row : rows) {
      table.rows.push_back(
          {time_cell(row.times.total), row.calls, row.bytes ? Cell(*row.bytes) : unknown_cell(),
           decimal_cell(row.gb_per_s), std::string(direction_of(row.name)), name_cell(row.name)});
    }
    return text(table);
  }

  std::string devices(const char* title, const std::vector<DeviceUsage>& rows) const {
    Table table{
        "", title, {"span", "busy", "idle", "compute", "communication", "overlap", "copy", "name"}};
    for (const DeviceUsage& row : rows) {
      table.rows.push_back({time_cell(row.span), time_cell(row.busy), time_cell(row.idle()),
                            time_cell(row.compute), time_cell(row.communication),
                            time_cell(row.overlap), time_cell(row.copying), name_cell(row.name)});
    }
    return text(table);
  }

  std::string gaps(const std::vector<IdleGap>& rows) const {
    Table table{"",
                "Longest idle gaps",
                {"duration", "at", "device", "of which in", "the host's call or range"}};
    for (const IdleGap& row : rows) {
      table.rows.push_back({time_cell(row.duration), time_cell(row.at), name_cell(row.device, 48),
                            time_cell(row.host_time), name_cell(row.host)});
    }
    return text(table);
  }

  std::string latency(const std::optional<LaunchLatency>& launches) const {
    if (!launches) return "";
    const DurationStats& times = launches->times;
    Table table{"", "From launch to start", {"launches", "min", "p50", "p90", "p99", "max"}};
    table.rows.push_back({times.count, time_cell(times.min), time_cell(times.p50),
                          time_cell(times.p90), time_cell(times.p99), time_cell(times.max)});
    return text(table);
  }

  std::string changes(const std::vector<EventChange>& rows) const {
    Table table{"",
                "Changes",
                {"change", "before", "after", "calls before", "calls after", "kind", "name"}};
    for (const EventChange& row : rows) {
      table.rows.push_back({time_cell(row.time_change()), time_cell(row.time_before),
                            time_cell(row.time_after), row.calls_before, row.calls_after,
                            std::string(kKindNames[static_cast<int>(row.kind)]),
                            name_cell(row.name)});
    }
    return text(table);
  }

 private:
  Cell name_cell(const std::string& name, size_t widest = 100) const {
    return most_rows_ == SIZE_MAX ? name : shortened(name, widest);
  }
  std::string text(const Table& table) const {
    return table.rows.empty() ? "" : '\n' + table.text(style_, most_rows_);
  }

  const Style& style_;
  size_t most_rows_;
};

std::string headline(const Summary& summary) {
  if (summary.events == 0 && !(summary.reported.memory.empty() && summary.reported.links.empty() &&
                               summary.reported.collectives.empty()))
    return "This has totals, and no timeline.\n";
  return fmt::format("{} over {}\n", counted(summary.events, "event"),
                     duration_text(summary.duration));
}

std::string findings_text(const std::vector<Observation>& findings, const Style& style) {
  std::string text = findings.empty() ? "" : '\n' + style.strong("Findings") + '\n';
  for (const Observation& finding : findings) text += "  - " + printable(finding.text) + '\n';
  return text;
}

}  // namespace

std::string summary_text(const Summary& summary, const Style& style, size_t most_rows) {
  const SummaryTables tables(style, most_rows);
  std::string text = headline(summary) + findings_text(summary.findings, style);
  text += tables.apis(summary.apis);
  text += tables.durations("Kernels", summary.kernels);
  text += tables.engines(summary.engines);
  text += tables.dma(summary.engines);
  text += tables.copies(summary.copies);
  text += tables.durations("Ranges", summary.ranges);
  text += tables.devices("Devices", summary.devices);
  text += tables.gaps(summary.gaps);
  text += tables.latency(summary.launch_latency);
  return text + breakdowns_text(summary, style, most_rows);
}

std::string summary_text(const SummaryDiff& diff, const Style& style, size_t most_rows) {
  const SummaryTables tables(style, most_rows);
  std::string text = headline(diff.after);
  text += fmt::format("Before, it took {}.{}\n", duration_text(diff.before.duration),
                      diff.changes.empty() ? " Nothing has changed." : "");
  text += tables.changes(diff.changes);
  text += tables.devices("Devices before", diff.before.devices);
  return text + tables.devices("Devices after", diff.after.devices);
}

}  // namespace sonde::trace
