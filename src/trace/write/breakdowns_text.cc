#include "base/table.h"
#include "base/text.h"
#include "trace/write/breakdowns.h"

namespace sonde::trace {
namespace {

Cell time_figure(std::optional<int64_t> ns) {
  return Cell::figure(ns ? duration_text(*ns) : "N/A");
}
Cell count_figure(std::optional<int64_t> count) {
  return count ? Cell(*count) : Cell::figure("N/A");
}
Cell rate_figure(std::optional<double> rate, double unit = 1) {
  return Cell::figure(rate ? fmt::format("{:.2f}", *rate / unit) : "N/A");
}
Cell size_figure(int64_t bytes) {
  return Cell::figure(fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20)));
}

template <typename Row, typename Cells>
Table table_of(const char* title, std::vector<std::string> columns, const std::vector<Row>& rows,
               const Cells& cells) {
  Table table{"", title, std::move(columns)};
  for (const Row& row : rows) table.rows.push_back(cells(row));
  return table;
}

using Cells = std::vector<Cell>;

Table idle_table(const std::vector<DeviceUsage>& devices) {
  std::multimap<int64_t, std::string_view, std::greater<>> causes;
  for (size_t i = 0; i < std::size(kIdleCauseNames); ++i) {
    int64_t mean = 0;
    for (const DeviceUsage& device : devices) mean += device.idle_by_cause[i] / std::ssize(devices);
    if (mean > 0) causes.emplace(mean, kIdleCauseNames[i]);
  }
  Table table{"", "All idle time, for each device", {"total", "cause"}};
  for (const auto& [time, name] : causes)
    table.rows.push_back({time_figure(time), std::string(name)});
  return table;
}

Table path_table(const std::optional<CriticalPath>& path) {
  Table table{
      "", "The critical path", {"compute", "communication", "copy", "host", "between", "most on"}};
  if (path)
    table.rows.push_back({time_figure(path->compute), time_figure(path->communication),
                          time_figure(path->copying), time_figure(path->host),
                          time_figure(path->between), path->ranks[0].name});
  return table;
}

std::vector<Table> timeline_tables(const Summary& summary, size_t widest) {
  const auto launched = [&](const LaunchedTotal& t) {
    return Cells{time_figure(t.time), t.calls, rate_figure(t.flop_per_s, 1e12),
                 shortened(trim(t.name + ' ' + t.shapes), widest)};
  };
  return {idle_table(summary.devices),
          table_of("Collectives", {"total", "waiting", "calls", "ranks", "bytes", "GB/s", "type"},
                   summary.collectives,
                   [&](const CollectiveTotal& c) {
                     return Cells{time_figure(c.total),
                                  time_figure(c.waiting),
                                  c.calls,
                                  c.ranks,
                                  count_figure(c.bytes),
                                  rate_figure(c.gb_per_s),
                                  shortened(c.type, widest)};
                   }),
          table_of("Who waits in collectives",
                   {"waits", "for absent", "came last", "by", "clock", "name", "before that"},
                   summary.members,
                   [&](const Member& m) {
                     return Cells{
                         time_figure(m.waiting),       time_figure(m.waiting_for_absent), m.late,
                         time_figure(m.delay),         time_figure(m.clock_offset),       m.name,
                         shortened(m.activity, widest)};
                   }),
          table_of("Steps",
                   {"step", "duration", "compute", "communication", "idle", "straggler", "note"},
                   summary.steps,
                   [](const StepUsage& s) {
                     return Cells{s.number,
                                  time_figure(s.duration),
                                  time_figure(s.compute),
                                  time_figure(s.communication),
                                  time_figure(s.idle),
                                  count_figure(s.straggler),
                                  std::string(s.stands_out ? "slow" : "")};
                   }),
          table_of("Device time by operator", {"total", "calls", "TFLOP/s", "name and shapes"},
                   summary.operators, launched),
          table_of("Device time by range", {"total", "calls", "name"}, summary.launching_ranges,
                   [&](const LaunchedTotal& t) {
                     return Cells{time_figure(t.time), t.calls, shortened(t.name, widest)};
                   }),
          path_table(summary.critical_path)};
}

std::vector<Table> reported_tables(const Reported& reported) {
  std::vector<Table> tables = {
      table_of("Collectives, as the profiler splits them",
               {"rank", "elapsed", "transit", "waiting", "idle", "bytes"}, reported.collectives,
               [](const CollectiveTimes& t) {
                 return Cells{count_figure(t.rank),    time_figure(t.elapsed),
                              time_figure(t.transit),  time_figure(t.waiting),
                              time_figure(idle_of(t)), t.bytes};
               }),
      table_of("Links", {"from", "to", "bytes", "GB/s", "transport"}, reported.links,
               [](const LinkUse& l) {
                 return Cells{l.from, l.to, l.bytes, rate_figure(l.gb_per_s()), l.transport};
               }),
      table_of("Memory",
               {"rank", "device", "segments", "reserved", "allocated", "peak", "largest free"},
               reported.memory, [](const MemoryUse& m) {
                 return Cells{count_figure(m.rank),
                              m.device,
                              m.segments,
                              size_figure(m.reserved),
                              size_figure(m.allocated),
                              size_figure(m.peak),
                              size_figure(m.largest_free)};
               })};
  const auto fullest = std::ranges::max_element(reported.memory, {}, &MemoryUse::allocated);
  if (fullest == reported.memory.end()) return tables;
  tables.push_back(
      table_of("What holds the memory of the fullest device", {"size", "blocks", "allocated in"},
               fullest->holders, [](const MemoryHolder& h) {
                 return Cells{size_figure(h.bytes), h.blocks,
                              h.stack.empty()         ? std::string("(no stack was recorded)")
                              : h.place == h.stack[0] ? h.place
                                                      : h.place + ", in " + h.stack[0]};
               }));
  return tables;
}

}  // namespace

std::string breakdowns_text(const Summary& summary, const Style& style, size_t most_rows) {
  std::string text;
  for (const auto& tables : {timeline_tables(summary, most_rows == SIZE_MAX ? SIZE_MAX : 80),
                             reported_tables(summary.reported)}) {
    for (const Table& table : tables)
      text += table.rows.empty() ? "" : '\n' + table.text(style, most_rows);
  }
  return text;
}

}  // namespace sonde::trace
