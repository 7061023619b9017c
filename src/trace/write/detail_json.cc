#include "trace/write/detail_json.h"

#include "base/json.h"

namespace sonde::trace {
namespace {

Json values_json(const std::vector<CounterValue>& values, std::string_view unit) {
  Json list = Json::array();
  for (const CounterValue& value : values) list.push_back(counter_json(value, unit));
  return list;
}

Json table_json(const CounterTable& table) {
  Json columns = Json::array();
  for (const CounterColumn& column : table.columns) {
    columns.push_back({{"name", column.name},
                       {"unit", or_null(column.unit)},
                       {"sources", column.sources},
                       {"values", values_json(column.values, column.unit)}});
  }
  return {{"module", table.module},
          {"of", table.row_heading},
          {"rows", table.rows},
          {"columns", std::move(columns)}};
}

Json launch_json(const LaunchDetail& launch) {
  const Unevenness& unevenness = launch.unevenness;
  Json tables;
  for (const CounterTable& table : launch.tables) tables.push_back(table_json(table));
  return {{"name", launch.name},
          {"device", launch.device},
          {"tid", or_null(launch.tid)},
          {"at_ns", launch.at},
          {"duration_ns", or_null(launch.duration)},
          {"tables", std::move(tables)},
          {"bound", {{"engine", or_null(launch.bound.engine)}, {"text", launch.bound.text}}},
          {"unevenness",
           {{"ratio", or_null(unevenness.ratio)},
            {"busiest", or_null(unevenness.busiest)},
            {"text", unevenness.text}}}};
}

}  // namespace

std::string detail_json(const Detail& detail) {
  Json kernels = Json::array();
  for (const LaunchDetail& launch : detail.launches) kernels.push_back(launch_json(launch));
  return dump({{"launches", detail.launch_count},
               {"kernels", std::move(kernels)},
               {"warnings", detail.warnings}}) +
         '\n';
}

Json series_json(const std::vector<CounterSeries>& all) {
  Json list = Json::array();
  for (const CounterSeries& series : all) {
    list.push_back({{"name", series.name},
                    {"unit", series.unit},
                    {"cores", series.cores},
                    {"values", values_json(series.values, series.unit)}});
  }
  return list;
}

Json counter_json(CounterValue value, std::string_view unit) {
  const std::optional<int64_t> whole = whole_number(value);
  return whole && unit != "percent" ? Json(*whole) : or_null(value);
}

}  // namespace sonde::trace
