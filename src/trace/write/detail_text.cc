#include <fmt/ranges.h>

#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "trace/analyze/detail.h"

namespace sonde::trace {
namespace {

std::string value_text(const Json& value, const Json& unit, const Json& duration) {
  if (value.is_null()) return "N/A";
  const double number = value;
  if (unit == "percent") return fmt::format("{:.1f}%", number);
  if (unit == "ns") return fmt::format("{:.3f}", number / 1000);
  if (unit != "bytes" || duration.is_null() || duration == 0) return dump(value);
  return fmt::format("{} ({:.3f} GB/s)", dump(value), number / duration.get<double>());
}

std::string sources_text(const Json& columns, const Style& style) {
  std::map<std::string, std::vector<std::string>> by_source;
  for (const Json& column : columns) {
    const std::vector<std::string> sources = column["sources"];
    if (!sources.empty())
      by_source[fmt::format("{}", fmt::join(sources, "; "))].push_back(column["name"]);
  }
  std::string text;
  for (const auto& [source, names] : by_source)
    text += style.faint(fmt::format("  {}: from {}", fmt::join(names, ", "), source)) + '\n';
  return text;
}

std::string table_text(const Json& json, const Json& duration, const Style& style) {
  Table table{"", json["module"], {json["of"]}, {{Cell("(unit)")}}};
  for (const Json& name : json["rows"]) table.rows.push_back({Cell(name.get<std::string>())});
  for (const Json& column : json["columns"]) {
    const Json& unit = column["unit"];
    table.columns.push_back(column["name"]);
    table.rows[0].push_back(Cell::figure(unit.is_null() ? "-" : unit == "ns" ? "us" : unit));
    for (size_t row = 0; row < column["values"].size(); ++row)
      table.rows[row + 1].push_back(
          Cell::figure(value_text(column["values"][row], unit, duration)));
  }
  return table.text(style) + sources_text(json["columns"], style);
}

}  // namespace

std::string detail_text(const std::string& detail, const Style& style) {
  const Json all = Json::parse(detail);
  std::string text;
  for (const Json& launch : all["kernels"]) {
    const Json& duration = launch["duration_ns"];
    const std::string tid =
        launch["tid"].is_null() ? "" : " tid:" + launch["tid"].get<std::string>();
    text += text.empty() ? "" : "\n";
    text += style.strong(fmt::format("{}: ({}{}) duration: {}", launch["name"].get<std::string>(),
                                     launch["device"].get<std::string>(), tid,
                                     duration.is_null() ? "N/A" : duration_text(duration))) +
            '\n';
    for (const Json& table : launch["tables"]) text += table_text(table, duration, style);
    text += "Bound: " + printable(launch["bound"]["text"].get<std::string>()) + '\n';
    text += "Cores: " + printable(launch["unevenness"]["text"].get<std::string>()) + '\n';
  }
  if (all["launches"] > all["kernels"].size())
    text += fmt::format(
        "\nOf {} launches, these are the longest of the costliest kernels; --all "
        "shows each.\n",
        all["launches"].get<int64_t>());
  return text;
}

}  // namespace sonde::trace
