#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "trace/analyze/summary.h"

namespace sonde::trace {
namespace {

Cell cell_of(std::string_view key, const Json& value, size_t widest) {
  if (value.is_string()) return shortened(value.get<std::string>(), widest);
  if (value.is_null())
    return key == "host" || key == "direction" || key == "unit" ? Cell(std::string())
                                                                : Cell::figure("N/A");
  if (key.ends_with("_ns")) return Cell::figure(duration_text(value));
  return value.is_number_float() ? Cell::figure(fmt::format("{:.3f}", value.get<double>()))
                                 : Cell(value.get<int64_t>());
}

std::string heading_of(std::string key) {
  if (key == "host_ns") return "of which in";
  if (key.ends_with("_ns")) key.resize(key.size() - 3);
  if (key.ends_with("gb_per_s")) return "GB/s";
  std::ranges::replace(key, '_', ' ');
  return key == "host" ? "the host's call or range" : key;
}

}  // namespace

std::string summary_text(const std::string& summary, const Style& style, size_t most_rows) {
  const Json all = Json::parse(summary);
  std::string text = fmt::format("{} over {}\n", counted(all["events"], "event"),
                                 duration_text(all["duration_ns"]));
  const auto add = [&](const char* title, const Json& rows, const std::vector<std::string>& keys) {
    Table table{"", title};
    std::ranges::transform(keys, std::back_inserter(table.columns), heading_of);
    for (const Json& row : rows) {
      std::vector<Cell>& cells = table.rows.emplace_back();
      for (const std::string& key : keys)
        cells.push_back(cell_of(key, row.at(key),
                                most_rows == SIZE_MAX  ? SIZE_MAX
                                : &key == &keys.back() ? 100
                                                       : 48));
    }
    if (!rows.empty()) text += '\n' + table.text(style, most_rows);
  };
  const std::vector<std::string> usage = {"span_ns",          "busy_ns",    "idle_ns", "compute_ns",
                                          "communication_ns", "overlap_ns", "copy_ns", "name"};
  if (all.contains("diff")) {
    text += fmt::format("Before, it took {}.{}\n", duration_text(all["before"]["duration_ns"]),
                        all["diff"].empty() ? " Nothing has changed." : "");
    add("Changes", all["diff"],
        {"change_ns", "before_ns", "after_ns", "calls_before", "calls_after", "kind", "name"});
    add("Devices before", all["before"]["devices"], usage);
    add("Devices after", all["devices"], usage);
    return text;
  }
  const std::vector<std::string> timed = {"total_ns", "avg_ns", "p50_ns", "p99_ns",
                                          "max_ns",   "calls",  "name"};
  add("Runtime API", all["apis"],
      {"total_ns", "avg_ns", "p99_ns", "cpu_ns", "avg_cpu_ns", "calls", "name"});
  add("Kernels", all["kernels"], timed);
  add("Kernels' engines", all["engines"],
      {"total_ns", "mcu", "mte", "mme", "vme_cu", "vme_vec", "unit", "name"});
  Json movers = all["engines"];
  std::erase_if(movers.get_ref<Json::array_t&>(), [](const Json& row) {
    return row["dma_in_bytes"].is_null() && row["dma_out_bytes"].is_null();
  });
  add("Kernels' DMA, from and to the device's memory", movers,
      {"dma_in_bytes", "dma_in_gb_per_s", "dma_out_bytes", "dma_out_gb_per_s", "name"});
  add("Copies", all["copies"], {"total_ns", "calls", "bytes", "gb_per_s", "direction", "name"});
  add("Ranges", all["ranges"], timed);
  add("Devices", all["devices"], usage);
  add("Longest idle gaps", all["gaps"], {"duration_ns", "at_ns", "device", "host_ns", "host"});
  if (const Json& latency = all["launch_latency"]; !latency.is_null())
    add("From launch to start", Json::array({latency}),
        {"launches", "min_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns"});
  if (!all["findings"].empty()) text += '\n' + style.strong("Findings") + '\n';
  for (const Json& finding : all["findings"])
    text += "  - " + printable(finding.get<std::string>()) + '\n';
  return text;
}

}  // namespace sonde::trace
