#include "trace/analyze/query.h"

#include <sqlite3.h>

#include <bit>
#include <cmath>

#include "base/text.h"

namespace sonde::trace {
namespace {

constexpr const char* kSchema =
    "CREATE TABLE x(id, kind, name, category, start_ns, duration_ns, state, rank, pid, process, "
    "tid,"
    " track, depth, cpu_ns, bytes, value, launched_by, args)";

constexpr const char* kViews =
    "CREATE TEMP VIEW kernels AS SELECT * FROM events WHERE kind = 'kernel';"
    "CREATE TEMP VIEW apis AS SELECT * FROM events WHERE kind = 'api';"
    "CREATE TEMP VIEW copies AS SELECT * FROM events WHERE kind = 'copy';"
    "CREATE TEMP VIEW ranges AS SELECT * FROM events WHERE kind = 'range';";

struct Events : sqlite3_vtab {
  const Store* store = nullptr;
  const Selection* selection = nullptr;
};

struct Scan : sqlite3_vtab_cursor {
  uint64_t at = 0;
  uint64_t end = 0;
  uint64_t steps = 0;

  const Events& events() const { return *static_cast<const Events*>(pVtab); }
  int skip_unselected() {
    for (; at < end && !events().selection->has(*events().store, at); ++at)
      events().store->limit_memory(steps);
    events().store->limit_memory(steps);
    return SQLITE_OK;
  }
};

Scan& scan_of(sqlite3_vtab_cursor* cursor) { return *static_cast<Scan*>(cursor); }

int column(sqlite3_vtab_cursor* cursor, sqlite3_context* result, int number) {
  const Store& store = *scan_of(cursor).events().store;
  const uint64_t i = scan_of(cursor).at;
  const Label& label = store.label(i);
  const auto process = [&]() -> const Process& {
    return store.catalog().processes[store.track(i).process];
  };
  const auto text = [&](std::string_view value) {
    if (!value.empty())
      sqlite3_result_text64(result, value.data(), value.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  };
  const auto integer = [&](std::optional<int64_t> value) {
    if (value) sqlite3_result_int64(result, *value);
  };
  const auto id = [&](std::string_view value) {
    parse_integer(value) ? integer(parse_integer(value)) : text(value);
  };
  const auto value_of = [&](Kind kind) {
    return label.kind == kind && store.value(i) >= 0 ? std::optional(store.value(i)) : std::nullopt;
  };
  switch (number) {
    case 0: integer(i); break;
    case 1: text(kKindNames[static_cast<int>(label.kind)]); break;
    case 2: text(label.name); break;
    case 3: text(label.category); break;
    case 4: integer(store.start(i)); break;
    case 5:
      integer(store.state(i) == State::done ? std::optional(store.duration(i)) : std::nullopt);
      break;
    case 6: text(kStateNames[static_cast<int>(store.state(i))]); break;
    case 7: integer(process().rank); break;
    case 8: id(process().pid); break;
    case 9: text(process().name); break;
    case 10: id(store.track(i).tid); break;
    case 11: text(store.track(i).title()); break;
    case 12: integer(store.place(i).depth); break;
    case 13: integer(value_of(Kind::api)); break;
    case 14: integer(value_of(Kind::copy)); break;
    case 15:
      label.kind == Kind::counter
          ? sqlite3_result_double(result, std::bit_cast<double>(store.value(i)))
          : void();
      break;
    case 16: integer(process().is_device ? store.launcher(store.linked(i)) : std::nullopt); break;
    default: text(store.args(i));
  }
  return SQLITE_OK;
}

// A lookup by id is direct, which makes a join on launched_by linear.
int best_index(sqlite3_vtab* /*table*/, sqlite3_index_info* plan) {
  plan->estimatedCost = 1e9;
  for (int i = 0; i < plan->nConstraint && plan->idxNum == 0; ++i) {
    const auto& constraint = plan->aConstraint[i];
    if (constraint.usable == 0 || constraint.iColumn > 0 ||
        constraint.op != SQLITE_INDEX_CONSTRAINT_EQ)
      continue;
    plan->aConstraintUsage[i].argvIndex = plan->idxNum = 1;
    plan->estimatedCost = 1;
  }
  return SQLITE_OK;
}

int filter(sqlite3_vtab_cursor* cursor, int by_id, const char* /*text*/, int /*count*/,
           sqlite3_value** values) {
  Scan& scan = scan_of(cursor);
  const uint64_t size = scan.events().store->size();
  scan.at = by_id != 0 ? std::min<uint64_t>(sqlite3_value_int64(values[0]), size) : 0;
  scan.end = by_id != 0 ? std::min(scan.at + 1, size) : size;
  return scan.skip_unselected();
}

constexpr sqlite3_module kModule = {
    .xConnect =
        [](sqlite3* database, void* events, int, const char* const*, sqlite3_vtab** table, char**) {
          *table = static_cast<Events*>(events);
          return sqlite3_declare_vtab(database, kSchema);
        },
    .xBestIndex = best_index,
    .xDisconnect = [](sqlite3_vtab*) { return SQLITE_OK; },
    .xOpen = [](sqlite3_vtab*,
                sqlite3_vtab_cursor** cursor) { return *cursor = new Scan(), SQLITE_OK; },
    .xClose = [](sqlite3_vtab_cursor* cursor) { return delete &scan_of(cursor), SQLITE_OK; },
    .xFilter = filter,
    .xNext =
        [](sqlite3_vtab_cursor* cursor) {
          return ++scan_of(cursor).at, scan_of(cursor).skip_unselected();
        },
    .xEof =
        [](sqlite3_vtab_cursor* cursor) {
          return static_cast<int>(scan_of(cursor).at >= scan_of(cursor).end);
        },
    .xColumn = column,
    .xRowid = [](sqlite3_vtab_cursor* cursor,
                 sqlite3_int64* id) { return *id = scan_of(cursor).at, SQLITE_OK; }};

Cell cell_of(sqlite3_stmt* statement, int i) {
  switch (sqlite3_column_type(statement, i)) {
    case SQLITE_NULL: return std::string();
    case SQLITE_INTEGER: return int64_t{sqlite3_column_int64(statement, i)};
    case SQLITE_FLOAT:
      return std::isfinite(sqlite3_column_double(statement, i))
                 ? Cell::figure(fmt::format("{}", sqlite3_column_double(statement, i)))
                 : Cell(std::string());
    default: {
      const auto* text = static_cast<const char*>(sqlite3_column_blob(statement, i));
      return text != nullptr ? std::string(text, sqlite3_column_bytes(statement, i)) : "";
    }
  }
}

}  // namespace

void query(const Store& store, const Selection& selection, const std::string& sql,
           const std::function<void(const Table&)>& take) {
  constexpr size_t kRowsAtOnce = 10'000;
  Events events{{}, &store, &selection};
  sqlite3* handle = nullptr;
  sqlite3_open(":memory:", &handle);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database(handle, sqlite3_close);
  sqlite3_create_module(handle, "events", &kModule, &events);
  sqlite3_exec(handle, kViews, nullptr, nullptr, nullptr);
  sqlite3_stmt* raw = nullptr;
  const char* rest = nullptr;
  if (sqlite3_prepare_v2(handle, sql.c_str(), -1, &raw, &rest) != SQLITE_OK)
    fail("the query: {}", sqlite3_errmsg(handle));
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement(raw, sqlite3_finalize);
  if (raw == nullptr || !trim(rest).empty()) fail("the query must be one statement");
  Table table;
  for (int i = 0; i < sqlite3_column_count(raw); ++i)
    table.columns.emplace_back(sqlite3_column_name(raw, i));
  int status = 0;
  while ((status = sqlite3_step(raw)) == SQLITE_ROW) {
    if (table.rows.size() == kRowsAtOnce) take(table), table.rows.clear();
    std::vector<Cell>& row = table.rows.emplace_back();
    for (int i = 0; i < std::ssize(table.columns); ++i) row.push_back(cell_of(raw, i));
  }
  if (status != SQLITE_DONE) fail("the query: {}", sqlite3_errmsg(handle));
  take(table);
}

}  // namespace sonde::trace
