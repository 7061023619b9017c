#include "trace/read/emitter.h"
#include "trace/read/sqlite/database.h"
#include "trace/read/sqlite/schemas.h"

namespace sonde::trace {
namespace {

void read_slices(Database& database, const Schema& schema, const std::string& path, Source source,
                 Builder& builder) {
  if (schema.rank != nullptr)
    database.query(schema.rank, [&](const Database::Row& row) {
      source.rank = row.integer(0) ? row.integer(0) : source.rank;
    });
  Emitter emitter(path, source, builder, schema.usage);
  std::string misfit;
  for (const TableQuery& table : schema.queries) {
    const auto add = [&](const Database::Row& row) {
      if (const std::optional<int64_t> start = row.integer(2))
        emitter.add({table.kind, row.text(0), row.text(1), *start,
                     row.integer(3).value_or(INT64_MIN), row.text(4), row.text(5), row.text(6),
                     static_cast<uint64_t>(row.integer(7).value_or(0)), row.integer(8).value_or(-1),
                     row.text(9)});
    };
    if (!database.has(table.table) ||
        std::ranges::any_of(table.spellings,
                            [&](const std::string& sql) { return database.query(sql, add); }))
      continue;
    misfit = fmt::format(
        "{}: the table {} is left out, being of a release that sonde does not know ({})", path,
        table.table, database.error());
    builder.warnings.add(misfit);
  }
  emitter.finish();
  if (emitter.count() == 0)
    fail("{}", misfit.empty() ? path + ": this database has no kernels, copies, calls or ranges"
                              : misfit);
}

// Ascend's analysis.db, in milliseconds and megabytes.
void read_analysis(Database& database, const Source& source, Builder& builder) {
  CollectiveTimes times{source.rank};
  database.query(
      "select total(elapse_time) * 1e6 + 0.5, total(transit_time) * 1e6 + 0.5, total(wait_time) * "
      "1e6 + 0.5 from CommAnalyzerTime"
      " where hccl_op_name not like 'Total%'",
      [&](const Database::Row& row) {
        times = {source.rank, row.integer(0).value_or(0), row.integer(1).value_or(0),
                 row.integer(2).value_or(0)};
      });
  database.query(
      "select total(size) * 1e6 + 0.5 from (select max(transit_size) as size from "
      "CommAnalyzerBandwidth"
      " where transport_type != 'SDMA' and hccl_op_name not like 'Total%' group by hccl_op_name, "
      "group_name, step, transport_type)",
      [&](const Database::Row& row) { times.bytes = row.integer(0).value_or(0); });
  if (times.elapsed > 0) builder.reported.collectives.push_back(times);
  database.query(
      "select src_rank, dst_rank, transport_type, total(transit_size) * 1e6 + 0.5, "
      "total(transit_time) * 1e6 + 0.5 from CommAnalyzerMatrix"
      " where hccl_op_name like '%-total' group by 1, 2, 3",
      [&](const Database::Row& row) {
        builder.add_link({row.integer(0).value_or(0), row.integer(1).value_or(0),
                          std::string(row.text(2)), row.integer(3).value_or(0),
                          row.integer(4).value_or(0)});
      });
}

}  // namespace

bool read_database(const File& file, const Source& source, Builder& builder) {
  Database database(file, builder.warnings);
  for (const Schema& schema : known_schemas()) {
    if (!database.has(schema.sign)) continue;
    read_slices(database, schema, file.name(), source, builder);
    return true;
  }
  if (!database.has("CommAnalyzerTime") && !database.has("StepTraceTime")) return false;
  read_analysis(database, source, builder);
  return true;
}

}  // namespace sonde::trace
