#include "trace/write/detail_text.h"

#include <fmt/ranges.h>

#include <cmath>

#include "base/table.h"
#include "base/text.h"

namespace sonde::trace {
namespace {

std::string value_text(CounterValue value, std::string_view unit, int64_t duration) {
  if (!value) return "N/A";
  if (unit == "percent") return fmt::format("{:.1f}%", *value);
  const double rounded = std::round(*value);
  if (unit == "ns") return fmt::format("{:.3f}", rounded / 1000);
  const std::optional<int64_t> whole = whole_number(value);
  std::string text = whole ? std::to_string(*whole) : fmt::to_string(*value);
  if (unit == "bytes" && duration != 0)
    text += fmt::format(" ({:.3f} GB/s)", rounded / static_cast<double>(duration));
  return text;
}

std::string sources_text(const std::vector<CounterColumn>& columns, const Style& style) {
  std::map<std::string, std::vector<std::string>> by_source;
  for (const CounterColumn& column : columns) {
    if (!column.sources.empty())
      by_source[fmt::format("{}", fmt::join(column.sources, "; "))].push_back(column.name);
  }
  std::string text;
  for (const auto& [source, names] : by_source)
    text += style.faint(fmt::format("  {}: from {}", fmt::join(names, ", "), source)) + '\n';
  return text;
}

std::string table_text(const CounterTable& counters, int64_t duration, const Style& style) {
  Table table{
      "", std::string(counters.module), {std::string(counters.row_heading)}, {{Cell("(unit)")}}};
  for (const std::string& name : counters.rows) table.rows.push_back({Cell(name)});
  for (const CounterColumn& column : counters.columns) {
    const std::string_view unit = column.unit;
    table.columns.push_back(column.name);
    table.rows[0].push_back(Cell::figure(std::string(unit.empty()   ? "-"
                                                     : unit == "ns" ? "us"
                                                                    : unit)));
    for (size_t row = 0; row < column.values.size(); ++row)
      table.rows[row + 1].push_back(Cell::figure(value_text(column.values[row], unit, duration)));
  }
  return table.text(style) + sources_text(counters.columns, style);
}

std::string launch_text(const LaunchDetail& launch, const Style& style) {
  const std::string title = fmt::format("{}: ({}{}) duration: {}", launch.name, launch.device,
                                        launch.tid ? " tid:" + *launch.tid : "",
                                        launch.duration ? duration_text(*launch.duration) : "N/A");
  std::string text = style.strong(title) + '\n';
  for (const CounterTable& table : launch.tables)
    text += table_text(table, launch.duration.value_or(0), style);
  return text + fmt::format("Bound: {}\nCores: {}\n", printable(launch.bound.text),
                            printable(launch.unevenness.text));
}

}  // namespace

std::string detail_text(const Detail& detail, const Style& style) {
  std::string text;
  for (const LaunchDetail& launch : detail.launches)
    text += (text.empty() ? "" : "\n") + launch_text(launch, style);
  if (detail.launch_count > detail.launches.size())
    text += fmt::format(
        "\nOf {} launches, these are the longest of the costliest kernels; --all shows each.\n",
        detail.launch_count);
  return text;
}

}  // namespace sonde::trace
